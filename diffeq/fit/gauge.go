package fit

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
)

// A gauge compares states with the data of a series, for given parameters.
type gauge struct {
	*series
	theta  []float64
	levels []float64 // by column, unless they are by value

	values, copied []float64
}

// newGauge returns the gauge for the variables x, of which the first so many are
// the parameters.
func (s *series) newGauge(x []float64, params int) (*gauge, error) {
	g := &gauge{series: s, theta: x[:params:params], levels: s.Data.StdDev, values: make([]float64, s.columns)}
	switch {
	case s.level >= 0:
		g.levels = slices.Repeat([]float64{math.Exp(x[s.level])}, s.columns)
	case s.Levels != nil:
		if g.levels = s.Levels(slices.Clone(g.theta)); len(g.levels) != s.columns {
			return nil, fault.Invalid("Levels gave %d values for %d columns", len(g.levels), s.columns)
		}
		if column := slices.IndexFunc(g.levels, func(level float64) bool { return !positive(level) }); column >= 0 {
			return nil, fault.NotFinite("Levels gave %g for column %d: it must be positive", g.levels[column], column)
		}
	}
	return g, nil
}

func (g *gauge) levelOf(d datum) float64 {
	switch {
	case g.StdDevs != nil:
		return g.StdDevs[d.row][d.column]
	case g.levels == nil:
		return 1
	}
	return g.levels[d.column]
}

// predict writes the model's value for each column. NaN does no harm in a column
// that has no value at this time.
func (g *gauge) predict(out []float64, t float64, y []float64) {
	if g.Output == nil {
		for column := range out {
			out[column] = y[g.component(column)]
		}
		return
	}
	g.copied = append(append(g.copied[:0], y...), g.theta...)
	linalg.Fill(out, math.NaN())
	g.Output(out, t, g.copied[:len(y):len(y)], g.copied[len(y):])
}

// score returns the residual and the log scale of a datum, given the model's value.
func (g *gauge) score(d datum, model float64) (residual, logScale float64) {
	level := g.levelOf(d)
	return g.Noise.residual(d.value, model, level), g.Noise.logScale(d.value, model, level)
}

// linearize returns the model's value for a datum, and writes its residual's
// derivative by the state y. floor is the least size of a component.
func (g *gauge) linearize(slopes []float64, d datum, t float64, y []float64, floor float64) (model float64, err error) {
	g.predict(g.values, t, y)
	model = g.values[d.column]
	if clear(slopes); g.Output == nil {
		slopes[g.component(d.column)] = 1
	} else {
		at, row := jacobian.Point{T: t, Arguments: y, Sizes: make([]float64, len(y))}, linalg.View(slopes, 1, len(y))
		for i, v := range y {
			at.Sizes[i] = math.Abs(v) + floor
		}
		err = jacobian.NewDifferences(1, len(y), func(out []float64, t float64, y []float64) error {
			g.predict(g.values, t, y)
			out[0] = g.values[d.column]
			return d.check(out[0])
		}).Central(&row, 1e-5, &at)
	}
	linalg.ScaleTo(slopes, g.Noise.slope(d.value, model, g.levelOf(d)), slopes)
	return model, err
}

// check refuses a value that was computed for the datum and is not finite.
func (d datum) check(v float64) error {
	if finite(v) {
		return nil
	}
	return fault.NotFinite("the model's value for row %d, column %d of the data is not finite, or Output did not write it", d.row, d.column)
}
