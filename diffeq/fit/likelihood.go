package fit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/internal/scoring"
	"github.com/probode/probode/measure"
)

// LogLikelihood returns the marginal likelihood of the data under the solver's
// textbook posterior, as a logarithm. d.StdDev must be given. For a value that is
// smooth in the parameters of p, fix the steps in s.Solver.
func LogLikelihood(ctx context.Context, p diffeq.Problem, d measure.Data, s *Settings) (float64, error) {
	if d.StdDev == nil {
		return 0, fault.Invalid("Data.StdDev is nil: LogLikelihood needs the level of the noise")
	}
	return Experiment{Model: func([]float64) diffeq.Problem { return p }, Data: d}.LogLikelihood(ctx, nil, s)
}

// LogLikelihood is the function of that name for an experiment, whose noise must
// have a level.
func (e Experiment) LogLikelihood(ctx context.Context, theta []float64, s *Settings) (float64, error) {
	s = cmp.Or(s, &Settings{})
	data, err := newSeries(&e)
	if err = cmp.Or(err, s.check(), s.checkDeterministic()); err != nil {
		return 0, err
	}
	if !data.knownNoise() && e.Levels == nil {
		return 0, fault.Invalid("the noise has no level: set Data.StdDev, StdDevs or Levels")
	}
	l := likelihood{ctx: ctx, series: []*series{data}, params: len(theta), kind: cmp.Or(s.Likelihood, Fenrir), solver: s.solver()}
	return logOf(l.terms(theta))
}

// logOf returns the log-likelihood that terms make up.
func logOf(terms *scoring.Terms, err error) (float64, error) {
	if err != nil {
		return 0, err
	}
	return -terms.Value(), nil
}

// A likelihood is a function of the variables: the parameters, and then the
// logarithms of the unknown levels of noise. Variants are made by copying.
type likelihood struct {
	ctx    context.Context
	series []*series
	params int
	kind   Likelihood
	solver diffeq.Settings
	plans  []*plan // by series; nil lets the solver choose
	brief  bool    // a solve may end with its data
}

// A trial point whose solve takes so many times the steps of the last good one,
// and so many more, is not worth waiting for.
const stepsFactor, stepsMargin = 10, 2000

func (l likelihood) terms(x []float64) (*scoring.Terms, error) {
	n, steps := 0, 0
	for _, s := range l.series {
		n += s.count
	}
	t := &scoring.Terms{Residuals: make([]float64, n), LogScales: make([]float64, n)}
	passes, first := make([]*raw.Pass, len(l.series)), 0
	for i, s := range l.series {
		e := evaluation{likelihood: &l, out: scoring.Terms{Residuals: t.Residuals[first:], LogScales: t.LogScales[first:]}}
		if l.plans != nil {
			e.plan = l.plans[i]
		}
		if err := e.run(s, x); err != nil {
			return nil, l.about(i, err)
		}
		first, t.Rest, passes[i] = first+s.count, t.Rest+e.out.Rest, e.adaptive
		if t.Rough = t.Rough || e.out.Rough; e.adaptive != nil {
			steps = max(steps, len(e.adaptive.Posterior.States()))
		}
	}
	if !finite(t.Value()) {
		return nil, fault.NotFinite("the likelihood overflowed")
	}
	if steps > 0 {
		onward := l
		onward.solver.MaxSteps = stepsFactor*steps + stepsMargin
		t.Cost, t.Smooth, t.Onward = steps, l.frozen(passes).terms, onward.terms
	}
	return t, nil
}

// frozen returns the likelihood on the grids of the given adaptive solves.
func (l likelihood) frozen(passes []*raw.Pass) likelihood {
	l.plans = make([]*plan, len(passes))
	for i, pass := range passes {
		l.plans[i] = l.planFor(l.series[i], pass)
	}
	return l
}

func (l likelihood) planFor(s *series, adaptive *raw.Pass) *plan {
	switch {
	case adaptive.Config == nil:
		return nil
	case l.kind == Classical:
		return freeze(adaptive, l.solver, nil)
	case l.kind == DALTON:
		return evenPlan(adaptive, l.solver, s.moments, max(200, 8*len(adaptive.Posterior.States())))
	}
	return freeze(adaptive, l.solver, s.moments)
}

// about says which experiment an error is about.
func (l likelihood) about(experiment int, err error) error {
	if len(l.series) == 1 {
		return err
	}
	return fmt.Errorf("fit: Experiments[%d]: %w", experiment, err)
}
