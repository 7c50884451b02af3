package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/mcmc"
	"github.com/probode/probode/internal/scoring"
)

const (
	defaultChains, defaultDraws = 4, 2000
	defaultRungs                = 12
	mostValues                  = 1 << 28 // that the draws may hold
)

// Sample draws from the posterior of the parameters. A nil s means the defaults.
// An unknown level of noise has an exponential prior, whose mean is the size of
// the data, or 1 for the relative kinds; to choose another, use Experiment.Levels.
//
// If ctx is cancelled, Sample returns the draws so far with that error. The
// Posterior is nil if there are none.
func Sample(ctx context.Context, p Problem, s *Settings) (*Posterior, error) {
	t, err := newTask(ctx, p, s)
	if err != nil {
		return nil, err
	}
	for j, p := range t.Params { // a positive parameter moves best on the scale of its logarithm
		if v := &t.variables[j]; p.Prior != nil && t.start[j] > 0 && !finite(p.Prior.LogProb(-1e-9*t.start[j])) {
			v.Min = max(v.Min, 0)
		}
	}
	r := &sampling{task: t, space: space{t, scoring.Free(t.variables)}, centre: t.start}
	for _, step := range []func() error{r.check, r.locate, r.setTarget} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	chains := make([]chain, r.settings.Chains)
	err = crew.Do(ctx, crew.Size(r.settings.Workers), len(chains), func(_, i int) (err error) {
		chains[i].Ladder, err = r.begin(i)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = r.run(chains)
	return r.newPosterior(chains), err
}

// A sampling is a call of Sample.
type sampling struct {
	*task
	space       space
	centre      []float64     // the variables about which the chains begin
	information *mat.SymDense // there, or nil
	target      mcmc.Target

	failure atomic.Pointer[error] // the first of the likelihood, to explain a start that is refused
}

type chain struct {
	*mcmc.Ladder
	draws     [][]float64 // of the variables
	logRatios [][]float64
}

func (r *sampling) check() error {
	s := &r.settings
	s.Chains, s.Draws, s.Clones = cmp.Or(s.Chains, defaultChains), cmp.Or(s.Draws, defaultDraws), cmp.Or(s.Clones, 1)
	s.Warmup = cmp.Or(s.Warmup, s.Draws/2)
	simulated := s.Likelihood == ABC || s.Likelihood == Synthetic
	switch values := float64(s.Chains) * float64(s.Draws) * float64(len(r.variables)+s.Rungs); {
	case len(r.space.free) == 0:
		return fault.Invalid("every parameter is fixed by its Bounds")
	case values > mostValues:
		return fault.Invalid("the draws would hold %.3g values, over the limit of %d", values, mostValues)
	case simulated:
		return r.checkSummaries()
	case r.Summaries != nil:
		return fault.Invalid("Summaries needs the ABC or the Synthetic likelihood")
	case len(r.Experiments) == 0 && (r.LogLikelihood == nil || s.Likelihood == Randomized || s.Sampler == FunctionalTempering):
		return fault.Invalid("Experiments is empty")
	}
	return nil
}

// locate finds the estimate, and with it tolerances at which the solver's error
// does not matter. Tempering is there to find the modes itself, so it only
// descends from the start, for the tolerances.
func (r *sampling) locate() error {
	if len(r.Experiments) == 0 {
		return nil
	}
	t := *r.task
	if t.settings.Method = AutoMethod; r.settings.Sampler != Metropolis || r.settings.Method == LeastSquares {
		t.settings.Method = LeastSquares
	}
	x, err := t.locate()
	if err != nil {
		return fmt.Errorf("fit: no point was found to sample from: %w", err)
	}
	o, _, err := t.polish(x, sampledError)
	if r.exact = t.exact; o == nil {
		return err
	}
	if r.settings.Sampler == Metropolis && o.Slopes != nil && finite(r.space.logPrior(r.space.point(o.X, o.Information))) {
		r.centre, r.information = o.X, o.Information
		r.heedPrior()
	}
	r.exact.solver.MaxSteps = cmp.Or(r.exact.solver.MaxSteps, remoteSteps)
	return nil
}

// heedPrior moves the centre by a Newton step toward the posterior's mode, which
// is far from the estimate wherever the data say little.
func (r *sampling) heedPrior() {
	z, clones := r.space.point(r.centre, r.information), float64(r.settings.Clones)
	logPosterior := func(z []float64) float64 {
		value, err := r.exact.logLikelihood(r.space.variables(z), nil)
		if err != nil {
			return math.Inf(-1)
		}
		return clones*value + r.space.logPrior(z)
	}
	var step mat.VecDense
	step.MulVec(r.space.covariance(z, r.information, clones), mat.NewVecDense(len(z), fd.Gradient(nil, r.space.logPrior, z, nil)))
	for share, least := 1.0, logPosterior(z); share > 0.01 && finite(mat.Sum(&step)); share /= 3 {
		if moved := floats.AddScaledTo(make([]float64, len(z)), z, share, step.RawVector().Data); logPosterior(moved) > least {
			r.centre = r.space.variables(moved)
			return
		}
	}
}

// sampledError is the shift by the solver's error, in standard deviations, that
// hides in a sampler's own.
const sampledError = 0.02

// begin returns the i-th chain at a point of its own, so that R-hat can tell
// whether the chains have met.
func (r *sampling) begin(i int) (*mcmc.Ladder, error) {
	rng := rand.New(rand.NewPCG(r.settings.Seed, uint64(i)+1))
	centre := r.space.point(r.centre, r.information)
	guess := r.space.covariance(centre, r.information, float64(r.settings.Clones))
	var factor mat.Cholesky
	var root mat.TriDense
	factor.Factorize(guess)
	factor.LTo(&root)
	for _, spread := range []float64{1.5, 1.5, 1, 1, 0.5, 0.1, 0.01, 0} {
		z := mat.NewVecDense(len(centre), nil)
		for j := range centre {
			z.SetVec(j, spread*rng.NormFloat64())
		}
		z.MulVec(&root, z)
		z.AddVec(z, mat.NewVecDense(len(centre), centre))
		ladder := mcmc.NewLadder(r.target, z.RawVector().Data, guess, r.information != nil, r.settings.Warmup, rng)
		if _, possible := ladder.Top(); possible {
			return ladder, nil
		}
	}
	if failure := r.failure.Load(); failure != nil {
		return nil, *failure
	}
	return nil, fault.Invalid("the prior or the likelihood is zero at the Start of the parameters")
}

// run advances the chains together, a hundredth of the way at a time, so that a
// cancellation leaves draws of each.
func (r *sampling) run(chains []chain) error {
	ctx, total := r.exact.ctx, r.settings.Warmup+r.settings.Draws
	for from := 0; from < total; {
		to := min(from+max(total/100, 1), total)
		err := crew.Do(ctx, crew.Size(r.settings.Workers), len(chains), func(_, i int) error {
			c := &chains[i]
			for sweep := from; sweep < to; sweep++ {
				if c.Sweep(); ctx.Err() != nil { // which may have rejected a good point
					return ctx.Err()
				}
				if z, _ := c.Top(); sweep >= r.settings.Warmup {
					c.draws, c.logRatios = append(c.draws, r.space.variables(z)), append(c.logRatios, c.LogRatios())
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("fit: sampling stopped: %w", err)
		}
		if from = to; r.settings.Progress != nil {
			r.settings.Progress(float64(to) / float64(total))
		}
	}
	return nil
}
