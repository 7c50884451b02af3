package fit

import (
	"cmp"
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/internal/scoring"
	"github.com/probode/probode/smoother"
)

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
		if e.brief {
			endAt(c, moments[len(moments)-1].t)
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

// endAt cuts an adaptive solve short, if it runs forward past t.
func endAt(c *driver.Config, t float64) {
	if c.T0 < t && t < c.T1 && c.Grid.Steps == 0 {
		c.T1, c.Jumps = t, slices.DeleteFunc(c.Jumps, func(j driver.Jump) bool { return j.T >= t })
	}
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

// record scores the datum that has the given place among all. spread, unless it is
// nil, returns the standard deviation of the residual with the solver's error.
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
