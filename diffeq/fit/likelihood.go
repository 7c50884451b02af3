package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/internal/scoring"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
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

// An evaluation is the likelihood of one series at one point.
type evaluation struct {
	*likelihood
	gauge    *gauge
	problem  diffeq.Problem
	plan     *plan
	adaptive *raw.Pass // the solve that chose the steps, if one did
	out      scoring.Terms
}

func (e *evaluation) run(s *series, x []float64) (err error) {
	if e.gauge, err = s.newGauge(x, e.params); err != nil {
		return err
	}
	e.problem = s.Model(slices.Clone(e.gauge.theta))
	if e.plan == nil && !fixesSteps(&e.solver) {
		if e.adaptive, err = e.solve(e.solver); err != nil {
			return err
		}
		if e.kind == Classical {
			return e.classical(e.adaptive)
		}
		e.plan = e.planFor(s, e.adaptive)
	}
	solver := e.solver
	if e.plan != nil {
		solver = e.plan.solver
	}
	if e.kind == DALTON || e.kind == Filtering {
		return e.forward(solver)
	}
	pass, err := e.solve(solver)
	switch {
	case err != nil:
		return err
	case e.kind == Classical:
		return e.classical(pass)
	}
	return e.fenrir(pass)
}

func fixesSteps(s *diffeq.Settings) bool { return s.Step != 0 || s.Grid != nil }

// solve solves on the plan if there is one, and checks the data against the result.
func (e *evaluation) solve(solver diffeq.Settings) (*raw.Pass, error) {
	moments := e.gauge.moments
	pass, err := raw.Solve(e.ctx, e.problem, &solver, func(c *driver.Config) {
		if e.brief && len(moments) > 0 && c.T0 < moments[len(moments)-1].t && moments[len(moments)-1].t < c.T1 && c.Grid.Steps == 0 {
			c.T1 = moments[len(moments)-1].t
			c.Jumps = slices.DeleteFunc(c.Jumps, func(j driver.Jump) bool { return j.T >= c.T1 })
		}
		landings := moments
		if e.kind == Classical {
			landings = nil
		}
		if e.plan != nil {
			setGrid(c, e.plan.points, landings)
		} else if c.Grid.Steps > 0 && landings != nil {
			setGrid(c, nil, landings)
		}
	})
	if err != nil {
		return nil, err
	}
	if pass.Config == nil && e.kind != Classical {
		return nil, fault.Invalid("a boundary value problem has only the Classical likelihood")
	}
	// The restarts of a delay equation move with the parameters, and the steps that
	// the solver adds to a grid come and go.
	states := pass.Posterior.States()
	inner := slices.ContainsFunc(states, func(s filter.State) bool { return s.Inner })
	e.out.Rough = e.out.Rough || inner || pass.Config == nil || pass.Config.Delay != nil
	return pass, cmp.Or(e.gauge.checkState(pass.Dim()), e.gauge.checkSpan(states[0].T, states[len(states)-1].T))
}

func (s *series) checkSpan(from, to float64) error {
	for i := 0; i < len(s.moments); i += max(1, len(s.moments)-1) {
		if m := s.moments[i]; !same(m.t, min(max(m.t, min(from, to)), max(from, to)), from) {
			return fault.Invalid("row %d of the data is at t=%g, outside the solution, which runs from %g to %g", m.data[0].row, m.t, from, to)
		}
	}
	return nil
}

// locate returns the place of a time: that of a state, if it differs from one by
// rounding alone.
func locate(p *smoother.Posterior, t float64) smoother.Place {
	states, at := p.States(), p.Locate(t)
	for _, n := range [2]int{at.State, max(at.State-1, 0)} {
		if states[n].T != t && same(t, states[n].T, states[0].T) {
			return p.Locate(states[n].T)
		}
	}
	return at
}

// record scores a datum that is the given one of all. The model's value had
// the given standard deviation, relative to the noise and with it.
func (e *evaluation) record(place int, d datum, model float64, spread func(residual float64) float64) error {
	residual, logScale := e.gauge.score(d, model)
	if err := d.check(model + residual); err != nil {
		return err
	}
	if spread != nil {
		s := spread(residual)
		residual, logScale = residual/s, logScale+math.Log(s)
	}
	e.out.Residuals[place], e.out.LogScales[place] = residual, logScale
	return nil
}

// classical scores the data about the mean.
func (e *evaluation) classical(pass *raw.Pass) error {
	y := make([]float64, pass.Dim())
	return e.along(func(t float64) ([]float64, error) {
		pass.Mean(y, 0, locate(pass.Posterior, t))
		return y, nil
	})
}

// along scores the data about a path.
func (e *evaluation) along(path func(t float64) ([]float64, error)) error {
	g, place := e.gauge, 0
	for _, m := range g.moments {
		y, err := path(m.t)
		if err != nil {
			return err
		}
		g.predict(g.values, m.t, y)
		for _, d := range m.data {
			if err := e.record(place, d, g.values[d.column], nil); err != nil {
				return err
			}
			place++
		}
	}
	return nil
}
