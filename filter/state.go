package filter

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// State is the filter's Gaussian at one grid point, with the link that leads
// back to the state before. That one has the same time if this is the result
// of an observation or a restart. Copies of a State share their storage.
type State struct {
	T    float64
	H    float64 // the scale of the Nordsieck vector: the step that led here, if one did
	Unit float64 // multiplies the factors, whose squares thus stay in range

	// Restarted says that the solution may jump from the state before to this one.
	Restarted bool

	// Inner says that the state lies inside a step of the grid that is reported.
	Inner bool

	// Gentle is what [Filter.Gentle] said of the step that led here, if it was asked.
	Gentle bool

	shape *shape
	data  []float64
}

type shape struct {
	Layout
	offsets
	priors []prior.Process
}

// Layout returns the layout of the covariance, which must not be changed.
func (s *State) Layout() *Layout { return &s.shape.Layout }

// Priors returns the prior of the step that led here: one for all the groups,
// or one for each.
func (s *State) Priors() []prior.Process { return s.shape.priors }

// Mean returns the Nordsieck vector: each derivative of all the components.
func (s *State) Mean() []float64 { return s.data[:(s.shape.Order+1)*s.shape.Dim()] }

// Innovation returns the value of ν that the update fixed, with a row for each
// component of a block and a column for each copy.
func (s *State) Innovation(group int) []float64 {
	n := s.shape.Block * s.shape.Copies
	return s.data[s.shape.innovation+group*n:][:n]
}

// Noise returns the step's σ·|H|^(q+½) for each component of a block, in Units.
func (s *State) Noise(group int) []float64 {
	return s.data[s.shape.noise+group*s.shape.Block:][:s.shape.Block]
}

func (s *State) group(g int) []float64 {
	return s.data[s.shape.groups+g*s.shape.group:][:s.shape.group]
}

// Factor returns the factor of a group's covariance before the update, in
// Units. Its first Block columns belong to the innovation, and the others are
// the factor after the update.
func (s *State) Factor(group int) linalg.Matrix {
	h := s.shape
	return linalg.Matrix{Data: s.group(group)[(h.Sources()-h.Rows())*h.stride : h.block], Rows: h.Rows(), Cols: h.Sources(), Stride: h.stride}
}

// Filtered returns rows of the factor after the update.
func (s *State) Filtered(group, first, rows int) linalg.Matrix {
	factor := s.Factor(group)
	return factor.Slice(first, s.shape.Block, rows, s.shape.Rank())
}

// Link returns a group's orthogonal transformation. It takes a row
// [0 | 0, ξ', 0] that picks out the previous state's sources ξ', which follow
// Block other entries, to the row [ν, ξ | η] that gives them in terms of this
// state's.
func (s *State) Link(group int) linalg.Rotations {
	h, data := s.shape, s.group(group)
	return linalg.Rotations{
		V:            linalg.Matrix{Data: data[h.block:h.coefficients], Rows: h.Sources(), Cols: h.Rest(), Stride: h.stride},
		Coefficients: data[h.coefficients:][:h.Sources()*linalg.CoefficientsPerRotation],
	}
}

// InLanes returns the Filtered factor and the Link of as many groups as there are
// lanes, from the given one on. It gathers them in storage, which it may enlarge.
func (s *State) InLanes(lanes linalg.Lanes, group int, storage *[]float64) (linalg.Matrix, linalg.Rotations) {
	h, n := s.shape, int(lanes)
	data := slices.Grow((*storage)[:0], n*h.group)[:n*h.group]
	*storage = data
	lanes.Gather(data, s.data[h.groups+group*h.group:], h.group)
	filtered := linalg.Matrix{Data: data[(h.firstSlot()*h.stride+1)*n:], Rows: h.Rows(), Cols: h.Rank(), Stride: h.stride * n}
	return filtered, linalg.Rotations{
		V:            linalg.Matrix{Data: data[h.block*n:], Rows: h.Sources(), Cols: h.Rest(), Stride: h.stride * n},
		Coefficients: data[h.coefficients*n:],
	}
}

// Spread adds Unit·Factor·sources to a group's part of the Nordsieck vector x,
// where sources holds the last of the factor's sources. It overwrites scratch,
// which is as large as the smaller of sources and that part of the factor.
func (s *State) Spread(x []float64, group int, sources *linalg.Matrix, scratch []float64) {
	factor, columns := s.Factor(group), s.shape.Columns(x, group)
	factor.Data, factor.Cols = factor.Data[factor.Cols-sources.Rows:], sources.Rows
	if sources.Cols <= factor.Rows { // the Unit goes into the smaller
		scaled := linalg.View(scratch, sources.Rows, sources.Cols)
		linalg.ScaleTo(scaled.Data, s.Unit, sources.Data)
		linalg.MulAdd(&columns, &factor, &scaled)
		return
	}
	scaled := linalg.View(scratch, factor.Rows, factor.Cols)
	for i := range scaled.Rows {
		linalg.ScaleTo(scaled.Row(i), s.Unit, factor.Row(i))
	}
	linalg.MulAdd(&columns, &scaled, sources)
}

// Unscale turns entry k of a Nordsieck vector for the step h into the k-th
// derivative.
func Unscale(x []float64, k int, h float64) {
	for j := 1; j <= k; j++ {
		linalg.ScaleTo(x, float64(j)/h, x)
	}
}

// Arguments writes y, and y' too if dst has room for it, from the Nordsieck
// vector x of d components for the step h.
func Arguments(dst, x []float64, d int, h float64) {
	copy(dst, x[:d])
	linalg.ScaleTo(dst[d:], 1/h, x[d:])
}

// SetArguments is the reverse of Arguments for the state's own mean.
func (s *State) SetArguments(y []float64) {
	d := s.shape.Dim()
	copy(s.data, y[:d])
	linalg.ScaleTo(s.data[d:len(y)], s.H, y[d:])
}

// StdDev writes the standard deviation of the state, in Units.
func (s *State) StdDev(dst []float64) {
	l, d := s.shape, s.shape.Dim()
	for i := 0; i < len(dst); i += l.Copies {
		row := s.Filtered(i%l.Groups, i/(l.Copies*l.Groups), 1)
		linalg.Fill(dst[i:][:l.Copies], linalg.Norm(row.Row(0)))
	}
	Unscale(dst[d:], 1, math.Abs(s.H))
}

// SetStdDev gives the components of y, in a state that had no covariance and is
// not of the Kronecker layout, independent errors.
func (s *State) SetStdDev(stdDev []float64) {
	l := s.shape
	s.Unit = max(linalg.Norm(stdDev), smallestUnit)
	for i, deviation := range stdDev[:l.Block*l.Groups] {
		row := s.Filtered(i%l.Groups, i/l.Groups, 1)
		row.Data[i/l.Groups] = deviation / s.Unit
	}
}

// CopyFrom makes s a copy of a state of the same layout.
func (s *State) CopyFrom(other *State) {
	data := s.data
	copy(data, other.data)
	*s = *other
	s.data = data
}
