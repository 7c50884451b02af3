package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

const (
	temperedSteps  = 200 // at least
	temperedStages = 16  // at most
	cooling        = 4.0 // divides the noise from one stage to the next
)

// A heater returns the solver of a series at a share of the first stage's noise.
type heater func(share float64) diffeq.Settings

// temper maximises the likelihood under ever less noise in the solver, each time
// from the last optimum. Much noise lets the posterior follow the data, and so
// smooths the likelihood. It returns nil if there is no solution at x to size the
// grids and the noise by.
func (s *search) temper(x []float64, kind Likelihood) []float64 {
	l := s.rough
	l.kind = kind
	var heaters []heater
	for _, data := range l.series {
		e := evaluation{likelihood: &s.rough, gauge: &gauge{series: data}, problem: data.Model(slices.Clone(x[:l.params]))}
		pass, err := e.solve(l.solver)
		if err != nil || pass.Config == nil || pass.Config.T0 == pass.Config.T1 {
			return nil
		}
		p := evenPlan(pass, l.solver, data.moments, max(temperedSteps, min(2*len(pass.Posterior.States()), 20*temperedSteps)))
		p.solver.MaxSteps = len(p.points) + stepsMargin // of those that the solver adds
		heat := heatPrior(pass, p)
		if kind == Filtering {
			heat = heatEquation(pass, p, len(data.moments))
		}
		l.plans, heaters = append(l.plans, p), append(heaters, heat)
	}

	optimizer := hold(s.optimizer(0.1), x, len(s.Params), len(x))
	optimizer.Iterations = min(optimizer.Iterations, 10)
	previous := math.Inf(1)
	for stage := range temperedStages {
		for i, heat := range heaters {
			l.plans[i].solver = heat(math.Pow(cooling, -float64(stage)))
		}
		// While the noise is more than the data need, the likelihood would only seek
		// parameters that damp it.
		if terms, err := l.terms(x); err != nil || math.IsInf(previous, 1) && linalg.RMS(terms.Residuals) < 0.4 && stage < temperedStages/2 {
			continue
		}
		o, _ := optimizer.Minimize(l.ctx, l.terms, x)
		if o == nil {
			continue
		}
		// The log scales stop falling once the solver's variance has ceased to count.
		scales := floats.Sum(o.LogScales)
		if x = o.X; math.Abs(previous-scales) < 0.01*float64(len(o.LogScales)) {
			break
		}
		previous = scales
	}
	return x
}

// heatPrior sets a constant diffusion, which at first adds about the solution's
// size to its standard deviation on each step.
func heatPrior(pass *raw.Pass, p *plan) heater {
	solver, step := p.solver, math.Abs(pass.Config.T1-pass.Config.T0)/float64(len(p.points)-1)
	sigma := 3000 * slices.Max(largest(pass, 0)) / math.Pow(step, float64(solver.Prior.Derivatives())+0.5)
	return func(share float64) diffeq.Settings {
		solver.Diffusion, solver.DiffusionScale = filter.UnitDiffusion, sigma*sigma*share*share
		return solver
	}
}

// heatEquation adds white noise to the equation, which at first moves each
// component between two of so many moments as far as its steepest slope would. A
// filter that takes in the data needs this kind: under a large diffusion they
// would move the high derivatives, and throw its predictions off.
func heatEquation(pass *raw.Pass, p *plan, moments int) heater {
	solver, degree, span := p.solver, pass.Posterior.Layout().Degree, math.Abs(pass.Config.T1-pass.Config.T0)
	noise, sizes := largest(pass, degree), largest(pass, 0)
	for i, slope := range noise {
		noise[i] = max(slope, sizes[i]/math.Pow(span, float64(degree))) * math.Sqrt(span/float64(moments))
	}
	solver.Prior = prior.IWP{Order: degree} // as rough as the noise makes the solution
	others := slices.DeleteFunc(slices.Clone(solver.Operators), func(o measure.Operator) bool { _, ode := o.(measure.ODE); return ode })
	return func(share float64) diffeq.Settings {
		solver.Diffusion, solver.DiffusionScale = filter.AutoDiffusion, 0
		solver.Operators = append(slices.Clip(others), measure.ODE{Noise: floats.ScaleTo(make([]float64, len(noise)), share, noise)})
		return solver
	}
}

// largest returns the largest magnitude of the k-th derivative of each component.
func largest(pass *raw.Pass, k int) []float64 {
	d := pass.Posterior.Layout().Dim()
	sizes, y := make([]float64, d), make([]float64, d)
	for n := range pass.Posterior.States() {
		pass.Posterior.Mean(y, k, pass.Posterior.Settle(n))
		for i, v := range y {
			sizes[i] = max(sizes[i], math.Abs(v))
		}
	}
	return sizes
}
