package fit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/internal/scoring"
)

const bootstraps = 100

// describe returns a series' equation for the methods that solve nothing.
func (s *series) describe(theta []float64) (*driver.Config, error) {
	c, err := raw.Describe(s.Model(slices.Clone(theta)))
	if err != nil {
		return nil, err
	}
	acts := slices.ContainsFunc(c.Jumps, func(j driver.Jump) bool { return j.Action != nil })
	if c.Delay != nil || c.Equation.Implicit() || acts || len(c.Events) > 0 || !(c.T0 < c.T1) {
		return nil, fault.Invalid("TwoStage, Profiling and FunctionalTempering need an explicit equation that runs forward, with no lags, events or actions")
	}
	return c, cmp.Or(s.checkState(len(c.Y0)), s.checkSpan(c.T0, c.T1))
}

// A track is the measurements of one component, in order of time.
type track struct{ times, values []float64 }

// weights returns what the values from first on contribute to the value and the
// slope at t of the line that fits the track under Gaussian weights.
func (k track) weights(t, window float64) (first int, value, slope []float64) {
	// Farther points have no weight, unless there are no others.
	first = max(sort.SearchFloat64s(k.times, t-9*window)-2, 0)
	times := k.times[first:min(sort.SearchFloat64s(k.times, t+9*window)+2, len(k.times))]
	value, slope = make([]float64, len(times)), make([]float64, len(times))
	for i, at := range times {
		value[i] = math.Exp(-(at-t)*(at-t)/(2*window*window)) + 1e-12
	}
	floats.Scale(1/floats.Sum(value), value)
	centre, variance := stat.PopMeanVariance(times, value)
	for i, at := range times {
		slope[i] = value[i] * (at - centre) / cmp.Or(variance, 1)
	}
	floats.AddScaled(value, t-centre, slope)
	return first, value, slope
}

func (k track) smooth(t, window float64) (value, slope float64) {
	first, byValue, bySlope := k.weights(t, window)
	values := k.values[first:][:len(byValue)]
	return floats.Dot(byValue, values), floats.Dot(bySlope, values)
}

// A sketch is a series as TwoStage sees it.
type sketch struct {
	*series
	tracks []track // by component
	window float64
}

func (t *task) newSketch(s *series) (*sketch, error) {
	c, err := s.describe(t.start[:len(t.Params)])
	if err != nil {
		return nil, err
	}
	k := &sketch{series: s, tracks: make([]track, len(c.Y0))}
	for _, m := range s.moments {
		for i := 0; i < len(m.data) && s.Output == nil; i++ {
			to := &k.tracks[s.component(m.data[i].column)]
			to.times, to.values = append(to.times, m.t), append(to.values, m.data[i].value)
		}
	}
	for i, own := range k.tracks {
		if len(ordered(slices.Clone(own.times))) < 3 {
			return nil, fault.Invalid("TwoStage needs every component measured directly, at three times or more, and component %d is not", i)
		}
	}
	n := float64(len(s.moments) - 1)
	k.window = cmp.Or(t.settings.Window, (s.moments[len(s.moments)-1].t-s.moments[0].t)/n*max(1, math.Sqrt(n/100)))
	return k, nil
}

// resampled returns the sketch with each value's distance from the smooth given
// a random sign (the wild bootstrap), and a size that allows for the smooth's
// having followed it.
func (k *sketch) resampled(rng *rand.Rand) *sketch {
	other := *k
	other.tracks = slices.Clone(k.tracks)
	for i, own := range k.tracks {
		values := make([]float64, len(own.values))
		for n, t := range own.times {
			first, weights, _ := own.weights(t, k.window)
			fitted := floats.Dot(weights, own.values[first:][:len(weights)])
			weights[n-first]--
			values[n] = fitted + float64(1-2*rng.IntN(2))*(own.values[n]-fitted)/max(floats.Norm(weights, 2), 1e-6)
		}
		other.tracks[i].values = values
	}
	return &other
}

// mismatch returns the objective: the distance of the equation's slopes from the
// smooth's, at the times of the data but for the two ends.
func mismatch(sketches []*sketch, params int) scoring.Func {
	var states, slopes [][]float64
	for _, k := range sketches {
		for _, m := range k.moments[1 : len(k.moments)-1] {
			y, dy := make([]float64, len(k.tracks)), make([]float64, len(k.tracks))
			for i, own := range k.tracks {
				y[i], dy[i] = own.smooth(m.t, k.window)
			}
			states, slopes = append(states, y), append(slopes, dy)
		}
	}
	all := slices.Concat(slopes...)
	unit := cmp.Or(stat.StdDev(all, nil), 1) / 100 // puts the optimiser's tolerance in scale
	return func(x []float64) (*scoring.Terms, error) {
		terms, n := &scoring.Terms{Residuals: make([]float64, 0, len(all)), LogScales: make([]float64, len(all))}, 0
		for _, k := range sketches {
			c, err := k.describe(x[:params])
			if err != nil {
				return nil, err
			}
			f, dy := c.Equation.FirstOrder(), make([]float64, len(k.tracks))
			for _, m := range k.moments[1 : len(k.moments)-1] {
				if err := f.Eval(dy, m.t, states[n]); err != nil {
					return nil, err
				}
				for i, slope := range slopes[n] {
					terms.Residuals = append(terms.Residuals, (dy[i]-slope)/unit)
				}
				n++
			}
		}
		return terms, nil
	}
}

func (t *task) twoStage() (*Result, error) {
	var sketches []*sketch
	for i, s := range t.exact.series {
		k, err := t.newSketch(s)
		if err != nil {
			return nil, t.exact.about(i, err)
		}
		sketches = append(sketches, k)
	}
	ctx, params := t.exact.ctx, len(t.Params)
	optimizer := hold(t.optimizer(finalGain), t.start, params, len(t.start))
	optimizer.Central = true
	o, err := optimizer.Minimize(ctx, mismatch(sketches, params), t.start)
	if o == nil {
		return nil, err
	}
	r, rng := t.newResult(o.X), rand.New(rand.NewPCG(t.settings.Seed, 0))
	r.Converged = o.Remaining < scoring.Negligible
	clear(r.Levels)

	estimates := mat.NewDense(bootstraps, len(o.X), nil)
	for b := 0; b < bootstraps && err == nil; b++ {
		others := make([]*sketch, len(sketches))
		for i, k := range sketches {
			others[i] = k.resampled(rng)
		}
		var other *scoring.Optimum
		if other, err = optimizer.Minimize(ctx, mismatch(others, params), o.X); err == nil {
			estimates.SetRow(b, other.X)
		}
	}
	if err == nil {
		var cov mat.SymDense
		stat.CovarianceMatrix(&cov, estimates, nil)
		_, flat := scoring.Invert(o.Information, scoring.Free(optimizer.Variables))
		r.setCovariance(&cov, flat)
	}
	return r, r.finish(o, err)
}
