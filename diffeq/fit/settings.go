package fit

import (
	"cmp"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/internal/fault"
)

// Likelihood says how the solver's error enters the likelihood of the data.
type Likelihood int

const (
	// AutoLikelihood is Fenrir in LogLikelihood and wherever the Solver fixes the
	// steps. Otherwise the steps are refined until the solver's error does not
	// matter, and it is Classical, which then gives the same for less.
	AutoLikelihood Likelihood = iota

	// Fenrir is the marginal likelihood under the solver's posterior (Tronarp,
	// Bosch and Hennig 2022).
	Fenrir

	// DALTON is the same, linearised along a path that follows the data (Wu and
	// Lysy 2024). It needs a constant diffusion: unless the Solver says otherwise it
	// takes even steps, and the diffusion that suits them.
	DALTON

	// Filtering scores each value by its prediction from the equation and the data
	// up to its time.
	Filtering

	// Classical takes the solver's mean for the solution.
	Classical

	// Randomized averages the likelihood over the paths of the randomised solver in
	// Settings.Ensemble. The chain still has the exact posterior of that model
	// (Conrad and others 2017; Chkrebtii and others 2016). It and the next two
	// are for Sample only.
	Randomized

	// ABC weighs one simulation by exp(-d²/2), where d is its distance from the
	// Summaries observed.
	ABC

	// Synthetic is the Gaussian that fits the Summaries of many simulations
	// (Wood 2010).
	Synthetic
)

// Method is a way to estimate.
type Method int

const (
	// AutoMethod descends from the start. Unless that explains the data, it tries
	// fits to ever longer stretches of them, tempering and other starts, and keeps
	// the best.
	AutoMethod Method = iota

	// LeastSquares descends from the start to the nearest maximum of the
	// likelihood, by the method of Levenberg and Marquardt.
	LeastSquares

	// Tempering descends from the start while the solver's noise falls from a level
	// that lets its posterior follow the data. By default the noise is in the
	// equation, under the Filtering likelihood. With Fenrir or DALTON it is the
	// prior's diffusion, as in Beck and others (2024).
	Tempering

	// TwoStage smooths the data, and matches the equation to the slopes (Brunel
	// 2008; Liang and Wu 2008). It needs every component observed and solves
	// nothing, but is biased where the data are sparse. Its covariance comes from a
	// bootstrap.
	TwoStage

	// Profiling fits splines to both the data and the equation, and raises the
	// equation's weight up to Settings.Penalty (Ramsay, Hooker, Campbell and Cao
	// 2007). A finite weight forgives a model that is not quite right.
	Profiling

	// Matching brings the mean of simulated Summaries closest to those observed.
	Matching
)

// Sampler is a way to draw from the posterior.
type Sampler int

const (
	// Metropolis is adaptive Metropolis, from about the estimate if there are
	// Experiments and otherwise from the start. It stays in one mode.
	Metropolis Sampler = iota

	// ParallelTempering swaps points with chains whose likelihood is raised to ever
	// smaller powers. It crosses between modes and gives the evidence, and needs
	// a Prior or finite Bounds on every parameter.
	ParallelTempering

	// FunctionalTempering swaps points with chains in which the solution is relaxed
	// toward the data, as in Profiling (Campbell and Steele 2012).
	FunctionalTempering
)

// Settings changes how a problem is fitted. A zero field, or a nil *Settings,
// leaves the choice to the package.
type Settings struct {
	// Solver is for the solves. Its tolerances are where Estimate and Sample begin
	// to refine; its Step or Grid is kept, with the times of the data added.
	Solver *diffeq.Settings

	Likelihood Likelihood

	// Workers is the number of goroutines: zero is one, negative is all cores.
	Workers int

	// Seed makes every random choice.
	Seed uint64

	// Method is Estimate's. LeastSquares also keeps Sample near the start.
	Method Method

	// Starts limits the starting points that AutoMethod tries. The default is 20.
	Starts int

	// MaxIterations limits the steps of each descent. The default is 200.
	MaxIterations int

	// Window is the standard deviation in time of TwoStage's Gaussian weights. The
	// default is the mean distance between the times of the data, or more if those
	// are many.
	Window float64

	// Penalty is Profiling's last weight of the equation, with the span of time
	// taken for 1 and the data's weight for 1; the default is 1e4. Intervals is the
	// number of pieces of its cubic splines, which by default doubles from 50 until it
	// ceases to matter.
	Penalty   float64
	Intervals int

	// The rest is for Sample, which keeps Draws points of each of its Chains, after
	// Warmup more in which they adapt. The defaults are 2000, 4 and half of Draws.
	Sampler               Sampler
	Chains, Draws, Warmup int

	// Rungs is the number of tempered chains that serve each chain, itself
	// included: by default 12 for ParallelTempering and 5 for FunctionalTempering.
	Rungs int

	// Clones counts the data so many times. As that grows, the posterior's mean
	// tends to the estimate, and Clones times its covariance to the estimate's.
	Clones int

	// Ensemble is the solver of the Randomized likelihood, with Paths, 4 by default,
	// for each evaluation. What it leaves open is calibrated once, at the estimate.
	Ensemble *ensemble.Settings

	// Progress is told the share of the sweeps that is done, about every hundredth.
	Progress func(done float64)
}

func (s *Settings) check() error {
	switch {
	case s.Likelihood < AutoLikelihood || s.Likelihood > Synthetic:
		return fault.Invalid("Likelihood %d is unknown", int(s.Likelihood))
	case s.Method < AutoMethod || s.Method > Matching:
		return fault.Invalid("Method %d is unknown", int(s.Method))
	case s.Sampler < Metropolis || s.Sampler > FunctionalTempering:
		return fault.Invalid("Sampler %d is unknown", int(s.Sampler))
	case s.Rungs == 1:
		return fault.Invalid("Rungs is 1: tempering needs 2 or more")
	}
	for _, field := range []struct {
		name  string
		value float64
	}{
		{"Starts", float64(s.Starts)}, {"MaxIterations", float64(s.MaxIterations)}, {"Window", s.Window}, {"Penalty", s.Penalty},
		{"Intervals", float64(s.Intervals)}, {"Chains", float64(s.Chains)}, {"Draws", float64(s.Draws)},
		{"Warmup", float64(s.Warmup)}, {"Rungs", float64(s.Rungs)}, {"Clones", float64(s.Clones)},
	} {
		if field.value != 0 && !positive(field.value) {
			return fault.Invalid("%s is %g: it must be finite and not negative", field.name, field.value)
		}
	}
	return nil
}

// checkDeterministic refuses the likelihoods that are random.
func (s *Settings) checkDeterministic() error {
	if s.Likelihood > Classical {
		return fault.Invalid("the Randomized, ABC and Synthetic likelihoods are for Sample only")
	}
	return nil
}

// solver returns the settings for solves whose textbook posterior is wanted whole.
func (s *Settings) solver() diffeq.Settings {
	solver := *cmp.Or(s.Solver, &diffeq.Settings{})
	solver.RelTol = cmp.Or(solver.RelTol, min(solver.GlobalTol, defaultTolerance))
	solver.RawPosterior, solver.Inference, solver.SaveAt, solver.GlobalTol, solver.Progress = true, nil, nil, 0, nil
	return solver
}
