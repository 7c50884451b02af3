package ensemble

import (
	"math"
	"slices"
	"sort"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
)

// Path is one member of an [Ensemble].
type Path struct {
	Index  int
	Weight float64 // the weights of all paths sum to 1
	Err    error   // why it ended early, if it failed

	// From Propagate: the argument of the model, and the solution unless the problem
	// was refused or the paths are not kept.
	Input    []float64
	Solution *diffeq.Solution

	reader reader
}

type reader interface {
	At(t float64) (diffeq.Point, error)
}

// At returns the path at t; at a jump, the state before it. Between its steps, a
// randomised method's path is the polynomial through the nearest ones, of a degree
// that keeps the method's order. It has no standard deviation of its own.
func (p Path) At(t float64) (diffeq.Point, error) {
	if p.reader == nil {
		return diffeq.Point{}, fault.Invalid("path %d has no values", p.Index)
	}
	return p.reader.At(t)
}

// A drawnPath is a randomised method's rows, as far as they are good.
type drawnPath struct {
	grid   *grid
	dim    int
	values []float64
}

func (p *drawnPath) At(t float64) (diffeq.Point, error) {
	both := make([]float64, 2*p.dim)
	if !p.grid.interpolate(both[:p.dim], p.values, t, p.grid.rounding()) {
		return diffeq.Point{}, fault.Invalid("t=%g is outside what was solved of the span from %g to %g", t, p.grid.t0, p.grid.t1)
	}
	return diffeq.Point{T: t, Mean: both[:p.dim:p.dim], StdDev: both[p.dim:]}, nil
}

// A table is a path at the first few of some times.
type table struct {
	times           []float64
	dim             int
	values, stdDevs []float64
}

func tabulate(r reader, times []float64) *table {
	b := &table{times: times}
	for _, t := range times {
		p, err := r.At(t)
		if err != nil {
			break
		}
		b.dim, b.values, b.stdDevs = len(p.Mean), append(b.values, p.Mean...), append(b.stdDevs, p.StdDev...)
	}
	return b
}

func (b *table) At(t float64) (diffeq.Point, error) {
	n, err := indexOf(b.times, t)
	if err != nil {
		return diffeq.Point{}, err
	}
	if n*b.dim >= len(b.values) {
		return diffeq.Point{}, fault.Invalid("t=%g is beyond what was solved", t)
	}
	row := func(rows []float64) []float64 { return slices.Clone(rows[n*b.dim:][:b.dim]) }
	return diffeq.Point{T: t, Mean: row(b.values), StdDev: row(b.stdDevs)}, nil
}

// indexOf finds the first of some ordered times that is t but for rounding.
func indexOf(times []float64, t float64) (int, error) {
	first, last := times[0], times[len(times)-1]
	direction, rounding := math.Copysign(1, last-first), filter.SmallestStep(max(math.Abs(first), math.Abs(last)))
	n := sort.Search(len(times), func(n int) bool { return direction*(times[n]-t) >= -rounding })
	if n == len(times) || math.Abs(times[n]-t) > rounding {
		return 0, fault.Invalid("t=%g is not among the times that SaveAt or SummaryOnly kept", t)
	}
	return n, nil
}
