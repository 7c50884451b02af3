package fit

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/mcmc"
)

func (r *sampling) setTarget() (err error) {
	top, s := r.tolerant(r.exact.logLikelihood), &r.settings
	switch s.Likelihood {
	case Randomized:
		var f logLikelihood
		f, err = r.randomized(r.centre)
		top = r.tolerant(f)
	case ABC:
		top = r.tolerant(r.Summaries.abc)
	case Synthetic:
		top = r.tolerant(r.Summaries.synthetic)
	}
	r.target = mcmc.Target{LogPrior: r.space.logPrior, Likelihoods: []mcmc.LogLikelihood{top}, Powers: []float64{1}}
	switch {
	case err != nil:
		return err
	case s.Sampler == ParallelTempering:
		return r.setPowers()
	case s.Sampler == FunctionalTempering:
		return r.setPenalties()
	}
	return nil
}

// A logLikelihood is a function of the variables.
type logLikelihood func(x []float64, rng *rand.Rand) (float64, error)

func (l likelihood) logLikelihood(x []float64, _ *rand.Rand) (float64, error) {
	return logOf(l.terms(x))
}

// tolerant returns f as the sampler needs it: on its space, cloned, with the
// problem's own term added, and rejecting where it fails.
func (r *sampling) tolerant(f logLikelihood) mcmc.LogLikelihood {
	return func(z []float64, rng *rand.Rand) (sum float64) {
		x := r.space.variables(z)
		// Each clone of a random likelihood needs its own estimate.
		repeats, weight := 1, float64(r.settings.Clones)
		if r.settings.Likelihood > Classical || r.LogLikelihood != nil {
			repeats, weight = r.settings.Clones, 1
		}
		for range repeats {
			value, err := f(x, rng)
			if err != nil {
				r.failure.CompareAndSwap(nil, &err)
				return math.Inf(-1)
			}
			if sum += weight * value; r.LogLikelihood != nil {
				sum += r.LogLikelihood(append([]float64(nil), x[:len(r.Params)]...), rng)
			}
		}
		return sum
	}
}

// setPowers makes the ladder of Calderhead and Girolami (2009), which is densest
// near the prior, where the likelihood changes most.
func (r *sampling) setPowers() error {
	for j, p := range r.Params {
		if v := r.variables[j]; p.Prior == nil && !finite(v.Max-v.Min) {
			return fault.Invalid("ParallelTempering samples the prior, and parameter %s has neither a Prior nor finite Bounds", r.names[j])
		}
	}
	r.target.Powers = make([]float64, cmp.Or(r.settings.Rungs, defaultRungs))
	for k := range r.target.Powers {
		r.target.Powers[k] = math.Pow(float64(k)/float64(len(r.target.Powers)-1), 5)
	}
	return nil
}
