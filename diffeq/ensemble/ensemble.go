package ensemble

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/stream"
)

// Ensemble is a weighted set of paths. It is safe for concurrent use.
//
// A path that failed counts at the times that it reached, so later statistics are
// those of the survivors. Cubature needs all its paths, and gives an error there.
// So does any ensemble past the end of a path that an event stopped.
type Ensemble struct {
	dim      int
	times    []float64 // those of Points, but that the steps have a jump's twice
	saved    bool      // they are SaveAt
	cubature bool

	paths, failures []Path
	branches        []Branch

	summaryOnly bool
	summary     summary
	complete    int // how many of the times were reached by every path that did not fail
}

// Spread is the ensemble at one time, with its variance in two parts.
type Spread struct {
	diffeq.Point // StdDev² = Between² + Solver²

	// Between is the standard deviation between the paths' means. In Propagate it is
	// what the inputs cause, and Solver is the root mean square of the solves' own
	// standard deviations. In Run, Solver is zero.
	Between, Solver []float64

	// Paths is how many reached this time.
	Paths int
}

// At returns the mean and the standard deviation at t; at a jump, before it.
func (e *Ensemble) At(t float64) (diffeq.Point, error) {
	spread, err := e.Spread(t)
	return spread.Point, err
}

// Spread is like At, with more detail.
func (e *Ensemble) Spread(t float64) (Spread, error) {
	s, n, err := &e.summary, 0, error(nil)
	if e.summaryOnly {
		n, err = indexOf(e.times, t)
	} else {
		alone := newSummary(1, e.dim, e.cubature)
		s, err = &alone, e.visit(t, func(path *Path, p diffeq.Point) { alone.add(path.Weight, p.Mean, p.StdDev) })
	}
	switch {
	case err != nil:
		return Spread{}, err
	case e.summaryOnly && n >= e.complete:
		return Spread{}, fault.Invalid("an event stopped a path before t=%g", t)
	case s.counts == nil || s.counts[n] == 0:
		return Spread{}, fault.Invalid("no path reached t=%g", t)
	case e.cubature && s.weights[n] < 1-1e-12:
		return Spread{}, fault.Invalid("cubature needs every path, and only %d reached t=%g; set Paths to sample instead", s.counts[n], t)
	}
	return s.spread(n, t), nil
}

// visit reads every path at t, but those that failed before it.
func (e *Ensemble) visit(t float64, take func(*Path, diffeq.Point)) error {
	for i := range e.paths {
		path := &e.paths[i]
		if p, err := path.At(t); err == nil {
			take(path, p)
		} else if path.Err == nil {
			return err
		}
	}
	return nil
}

// Points yields what At gives, wherever it can, at the times of SaveAt. Without
// those, it uses the steps: in Propagate, those of the first path that did not fail.
func (e *Ensemble) Points() iter.Seq[diffeq.Point] {
	return func(yield func(diffeq.Point) bool) {
		for n, t := range e.times {
			if !e.saved && n > 0 && t == e.times[n-1] {
				continue
			}
			if p, err := e.At(t); err == nil && !yield(p) {
				return
			}
		}
	}
}

// Quantile returns, for each component, the value at t below which lies the given
// share of the paths. It needs the paths, and that they were sampled.
func (e *Ensemble) Quantile(t, share float64) ([]float64, error) {
	switch {
	case !(share >= 0 && share <= 1):
		return nil, fault.Invalid("the share is %g: it must be from 0 to 1", share)
	case e.summaryOnly:
		return nil, fault.Invalid("quantiles need the paths, which SummaryOnly discards; SaveAt alone keeps them small")
	case e.cubature:
		return nil, fault.Invalid("cubature gives moments, not quantiles; set Paths to sample instead")
	}
	values, random := make([][]float64, e.dim), stream.New(0, 0)
	err := e.visit(t, func(path *Path, p diffeq.Point) {
		random.Restart(0, -1-path.Index)
		for i, mean := range p.Mean { // a draw, so that the solver's own variance counts
			values[i] = append(values[i], mean+p.StdDev[i]*random.NormFloat64())
		}
	})
	if err != nil {
		return nil, err
	}
	if len(values) == 0 || len(values[0]) == 0 {
		return nil, fault.Invalid("no path reached t=%g", t)
	}
	quantiles := make([]float64, e.dim)
	for i := range values {
		slices.Sort(values[i])
		quantiles[i] = stat.Quantile(share, stat.Empirical, values[i], nil)
	}
	return quantiles, nil
}

// Paths returns the paths, failed ones included. There are none with SummaryOnly.
func (e *Ensemble) Paths() []Path { return slices.Clone(e.paths) }

// Failures returns the paths that failed. With SummaryOnly they have no values.
func (e *Ensemble) Failures() []Path { return slices.Clone(e.failures) }
