package fit

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/stream"
	"github.com/probode/probode/measure"
)

// Simulate returns the experiment's Data with values drawn from the model. The
// noise must have a level. Missing values stay missing; if Data.Values is nil,
// none is, and Data.StdDev or Data.Components must tell the number of columns.
func (e Experiment) Simulate(ctx context.Context, theta []float64, src rand.Source, solver *diffeq.Settings) (measure.Data, error) {
	if e.Data.Values == nil {
		ones := slices.Repeat([]float64{1}, max(len(e.Data.StdDev), len(e.Data.Components)))
		e.Data.Values = slices.Repeat([][]float64{ones}, len(e.Data.Times))
	}
	s, err := newSeries(&e)
	if err != nil {
		return measure.Data{}, err
	}
	if !s.knownNoise() && e.Levels == nil || s.columns == 0 {
		return measure.Data{}, fault.Invalid("Simulate needs the number of columns and the level of their noise")
	}
	l := likelihood{ctx: ctx, kind: Classical, solver: (&Settings{Solver: solver}).solver()}
	l.solver.RelTol = cmp.Or(l.solver.RelTol, 1e-8)
	run := evaluation{likelihood: &l, problem: e.Model(slices.Clone(theta))}
	if run.gauge, err = s.newGauge(theta, len(theta)); err != nil {
		return measure.Data{}, err
	}
	pass, err := run.solve(l.solver)
	if err != nil {
		return measure.Data{}, err
	}

	data, g, y := e.Data, run.gauge, make([]float64, pass.Dim())
	data.Values = slices.Clone(data.Values)
	for row, values := range data.Values {
		data.Values[row] = slices.Clone(values)
	}
	rng := stream.From(src)
	for _, m := range s.moments {
		pass.Mean(y, 0, locate(pass.Posterior, m.t))
		g.predict(g.values, m.t, y)
		for _, d := range m.data {
			if err := d.check(g.values[d.column]); err != nil {
				return measure.Data{}, err
			}
			data.Values[d.row][d.column] = e.Noise.draw(g.values[d.column], g.levelOf(d), rng)
		}
	}
	return data, nil
}
