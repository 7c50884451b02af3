// Package spline fits cubic B-splines on even knots to conditions on their values
// and slopes, by banded least squares.
package spline

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// Curve is a spline on [0, 1] with Dim components and a given value at 0.
type Curve struct {
	Dim, Intervals int
	Coefficients   []float64 // Dim for each basis function; the first is the value at 0
}

// NewCurve returns the constant curve.
func NewCurve(start []float64, intervals int) Curve {
	c := Curve{Dim: len(start), Intervals: intervals}
	for range intervals + 3 {
		c.Coefficients = append(c.Coefficients, start...)
	}
	return c
}

// Halved returns nearly the same curve on intervals half as long.
func (c Curve) Halved() Curve {
	finer := NewCurve(c.Coefficients[:c.Dim], 2*c.Intervals)
	for k := range finer.Intervals + 3 {
		b := c.Basis((finer.knot(k-2) + finer.knot(k-1) + finer.knot(k)) / 3)
		c.Combine(finer.Coefficients[k*c.Dim:][:c.Dim], b.First, &b.Value)
	}
	return finer
}

func (c Curve) knot(i int) float64 {
	return float64(min(max(i, 0), c.Intervals)) / float64(c.Intervals)
}

// Basis is the four functions that are not zero at a point.
type Basis struct {
	First        int
	Value, Slope [4]float64
}

// Basis returns those at u, by the recursion of Cox and de Boor.
func (c Curve) Basis(u float64) Basis {
	b := Basis{First: min(max(int(u*float64(c.Intervals)), 0), c.Intervals-1), Value: [4]float64{1}}
	for degree := 1; degree <= 3; degree++ {
		var value, slope [4]float64
		for k, v := range b.Value[:degree] {
			left, right := c.knot(b.First+k+1-degree), c.knot(b.First+k+1)
			share := v / (right - left)
			value[k], value[k+1] = value[k]+share*(right-u), share*(u-left)
			slope[k], slope[k+1] = slope[k]-3*share, 3*share
		}
		b.Value, b.Slope = value, slope
	}
	return b
}

// Combine writes the sum of the coefficients from first on, with the given weights.
func (c Curve) Combine(dst []float64, first int, weights *[4]float64) {
	clear(dst)
	for k, w := range weights {
		floats.AddScaled(dst, w, c.Coefficients[(first+k)*c.Dim:][:c.Dim])
	}
}

// System is the normal equations for a change of a curve's coefficients.
type System struct {
	dim      int
	normal   *mat.SymBandDense
	gradient []float64
	row      []float64
}

// NewSystem returns a system with no conditions.
func (c Curve) NewSystem() *System {
	n := len(c.Coefficients)
	return &System{c.Dim, mat.NewSymBandDense(n, 4*c.Dim-1, nil), make([]float64, n), make([]float64, 4*c.Dim)}
}

// Add asks that residual + byValue·δy + bySlope·δy'[component] be zero at a point.
func (s *System) Add(b *Basis, residual float64, byValue []float64, component int, bySlope float64) {
	for k := range 4 {
		floats.ScaleTo(s.row[k*s.dim:][:s.dim], b.Value[k], byValue)
		s.row[k*s.dim+component] += bySlope * b.Slope[k]
	}
	if b.First == 0 {
		clear(s.row[:s.dim]) // the start is given
	}
	band, first := s.normal.RawSymBand(), b.First*s.dim
	floats.AddScaled(s.gradient[first:][:len(s.row)], residual, s.row)
	for i, v := range s.row {
		floats.AddScaled(band.Data[(first+i)*band.Stride:][:len(s.row)-i], v, s.row[i:])
	}
}

// Solve returns the change of the coefficients and the decrease of the sum of
// squares that it promises, or nil if the system is not finite.
func (s *System) Solve() (change []float64, promised float64) {
	for i := range s.gradient {
		if diagonal := s.normal.At(i, i); diagonal > 0 {
			s.normal.SetSymBand(i, i, diagonal*(1+1e-13))
		} else {
			s.normal.SetSymBand(i, i, 1)
		}
	}
	band := s.normal.RawSymBand()
	factor, ok := lapack64.Pbtrf(band)
	if !ok {
		return nil, 0
	}
	change = floats.ScaleTo(make([]float64, len(s.gradient)), -1, s.gradient)
	lapack64.Pbtrs(factor, blas64.General{Rows: len(change), Cols: 1, Stride: 1, Data: change})
	return change, -floats.Dot(change, s.gradient)
}
