package elliptic

import (
	"iter"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/stream"
)

// Solution is a set of random paths. It is safe for concurrent use.
type Solution struct {
	nodes       []float64
	scale       float64
	discrepancy []float64 // at the ends of the cells; nil if the scale was given
	paths       []Path
}

// Path is one draw of the solution.
type Path struct {
	of     *Solution
	values []float64 // the coefficients of the hats
	seed   uint64    // of the bridges, which are drawn again when needed
	normal float64   // multiplies the discrepancy
}

// Paths returns the paths.
func (s *Solution) Paths() []Path { return slices.Clone(s.paths) }

// At returns the mean and the standard deviation of the paths at x, which is the
// Point's T. They have one component.
func (s *Solution) At(x float64) (diffeq.Point, error) {
	values, err := s.read(s.paths, x)
	if err != nil {
		return diffeq.Point{}, err
	}
	mean, stdDev := values[0], 0.0
	if len(values) > 1 {
		mean, stdDev = stat.MeanStdDev(values, nil)
	}
	return diffeq.Point{T: x, Mean: []float64{mean}, StdDev: []float64{stdDev}}, nil
}

// Points yields what At gives at the nodes.
func (s *Solution) Points() iter.Seq[diffeq.Point] {
	return func(yield func(diffeq.Point) bool) {
		for _, x := range s.nodes {
			if p, err := s.At(x); err != nil || !yield(p) {
				return
			}
		}
	}
}

// At returns the path's value at x.
func (p Path) At(x float64) (float64, error) {
	values, err := p.of.read([]Path{p}, x)
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

func (s *Solution) read(paths []Path, x float64) ([]float64, error) {
	x0, x1 := s.nodes[0], s.nodes[len(s.nodes)-1]
	if slack := rounding(x0, x1); !(x >= x0-slack && x <= x1+slack) {
		return nil, fault.Invalid("x=%g is outside the interval from %g to %g", x, x0, x1)
	}
	e := max(0, min(sort.SearchFloat64s(s.nodes, x), len(s.nodes)-1)-1)
	local := max(0, min(1, (x-s.nodes[e])/(s.nodes[e+1]-s.nodes[e])))
	var discrepancy float64
	if c := min(int(local*cells), cells-1); s.discrepancy != nil {
		discrepancy = between(s.discrepancy[e*cells+c:], local*cells-float64(c))
	}
	shapes, _ := termsAt(local)
	values, random := make([]float64, len(paths)), stream.New(0, 0)
	for i, p := range paths {
		values[i] = between(p.values[e:], local) + p.normal*discrepancy
		if local > 0 && local < 1 {
			for side, b := range p.bridges(random, e) {
				values[i] += p.values[e+side] * floats.Dot(b[:], shapes[:])
			}
		}
	}
	return values, nil
}

// bridges returns those of the two hats on an element.
func (p Path) bridges(random *stream.Source, e int) (b [2]bridge) {
	random.Restart(p.seed, e)
	for side, a := range amplitudes(p.of.nodes, e) {
		for m := range terms {
			b[side][m] = p.of.scale * a * random.NormFloat64()
		}
	}
	return b
}
