package filter

import (
	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/linalg"
)

// Layout is the shape of a covariance that is C ⊗ I: one factor couples Block
// components, and serves Copies such blocks. The dense layout is one block of
// all the components; the Kronecker layout is a copy for each component. The
// same arithmetic serves both, with the copies as columns of the mean.
type Layout struct {
	Order, Block, Copies int
}

// Rows returns the side of the factor.
func (l Layout) Rows() int { return (l.Order + 1) * l.Block }

// Rank returns the number of sources that remain after an update.
func (l Layout) Rank() int { return l.Order * l.Block }

// Dim returns the number of components.
func (l Layout) Dim() int { return l.Block * l.Copies }

// A State keeps its parts in one slice, in this order.
type offsets struct{ innovation, noise, factor, directions, coefficients, end int }

func (l Layout) offsets() (o offsets) {
	n := l.Rows()
	o.innovation = linalg.Pad(n * l.Copies)
	o.noise = o.innovation + l.Dim()
	o.factor = linalg.Pad(o.noise + l.Block)
	o.directions = o.factor + n*linalg.Pad(n)
	o.coefficients = o.directions + n*linalg.Pad(n)
	o.end = o.coefficients + linalg.Pad(n*linalg.CoefficientsPerRotation)
	return o
}

// Size returns the number of float64 values in a State.
func (l Layout) Size() int { return l.offsets().end }

type shape struct {
	Layout
	offsets
}

// State is the filter's Gaussian at one grid point, with the link that leads
// back to the point before. Copies of a State share their storage.
type State struct {
	T    float64
	H    float64 // the step that led here, and the scale of the Nordsieck vector
	Unit float64 // multiplies the factor, whose squares thus stay in range

	shape *shape
	data  []float64
}

// Layout returns the layout of the covariance.
func (s *State) Layout() Layout { return s.shape.Layout }

// Mean returns the Nordsieck vector, with a row for each derivative.
func (s *State) Mean() linalg.Matrix { return linalg.View(s.data, s.shape.Order+1, s.shape.Dim()) }

// Factor returns the factor of the predicted covariance, in Units. Its first
// Block columns belong to the innovation, and the others are the factor of the
// filtered covariance.
func (s *State) Factor() linalg.Matrix {
	return linalg.Padded(s.data[s.shape.factor:], s.shape.Rows(), s.shape.Rows())
}

// Innovation returns the value of ν that the equation fixed.
func (s *State) Innovation() linalg.Matrix {
	return linalg.View(s.data[s.shape.innovation:], s.shape.Block, s.shape.Copies)
}

// Noise returns the step's σ·|H|^(q+½) for each component of a block, in Units.
func (s *State) Noise() []float64 { return s.data[s.shape.noise:][:s.shape.Block] }

// Spread adds Unit·Factor·sources to the Nordsieck vector x, where sources
// holds the last of the factor's sources. scratch is as large as sources.
func (s *State) Spread(x []float64, sources *linalg.Matrix, scratch []float64) {
	scaled := linalg.View(scratch, sources.Rows, sources.Cols)
	floats.ScaleTo(scaled.Data, s.Unit, sources.Data[:len(scaled.Data)])
	factor, columns := s.Factor(), linalg.View(x, s.shape.Rows(), s.shape.Copies)
	factor = factor.Slice(0, factor.Cols-sources.Rows, factor.Rows, sources.Rows)
	linalg.MulAdd(&columns, &factor, &scaled)
}

// Link returns the step's orthogonal transformation. It takes a row
// [0 | 0, ξ'] that picks out the previous state's sources ξ' to the row
// [ν, ξ | η] that gives them in terms of this one's. Each half has Rows
// entries.
func (s *State) Link() linalg.Rotations {
	n := s.shape.Rows()
	return linalg.Rotations{
		V:            linalg.Padded(s.data[s.shape.directions:], n, n),
		Coefficients: s.data[s.shape.coefficients:][:n*linalg.CoefficientsPerRotation],
	}
}

// ByDerivative views a padded factor with one long row for each derivative, so
// that multiplying by A ⊗ I is a plain product with A.
func (l Layout) ByDerivative(factor *linalg.Matrix) linalg.Matrix {
	return linalg.View(factor.Data, l.Order+1, l.Block*factor.Stride)
}
