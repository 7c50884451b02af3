// Package shifted solves (I - γ·J)·x = b for the Jacobian J of a large system:
// by a banded factorisation where the band is given or is cheap to find, and
// otherwise by a Krylov method that needs only values of f.
package shifted

import (
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// The most components for which the whole Jacobian is formed to find its band,
// by differences and by the user's Jac.
const mostDifferenced, mostGiven = 400, 2000

// Solver holds one Jacobian at a time of an explicit equation of first order.
type Solver struct {
	equation *measure.Equation
	known    measure.Definition
	at       measure.Point

	// For a factorisation: entry (i, j) of the Jacobian is jacobian.At(i, j),
	// where that is within the width.
	jacobian  linalg.Matrix
	width     int
	diagonals []float64 // of a narrow one
	real      band[float64]
	complex   [2]band[complex128]
	probe
	age   int   // of the Jacobian, in points
	order []int // of the components in the band, if not their own
	x     []float64
	z     []complex128

	// For the iteration.
	rate     mat.Matrix
	diagonal linalg.Matrix
	krylov   krylov
	weights  []float64
	state    []float64
}

// New returns a solver. rate is a linear part of the equation whose diagonal
// makes a good preconditioner, or nil.
func New(e *measure.Equation, rate mat.Matrix) *Solver {
	s, d := &Solver{equation: e, known: e.Definition(), rate: rate, age: oldest}, e.Dim()
	hinted := s.known.Preconditioner != nil || s.known.JacDiagonal != nil || rate != nil
	switch s.width = min(s.known.Bandwidth, d-1); {
	case s.known.Bandwidth > 0:
		s.jacobian = linalg.Matrix{Data: make([]float64, d*(2*s.width+1))[s.width:], Rows: d, Cols: d, Stride: 2 * s.width}
	case !hinted && (d <= mostDifferenced || s.known.Jac != nil && d <= mostGiven):
		s.jacobian = linalg.New(d, d)
	default:
		s.weights, s.state = make([]float64, d), make([]float64, d)
		if hinted && s.known.Preconditioner == nil {
			s.diagonal = linalg.View(make([]float64, d), d, 1)
		}
	}
	return s
}

// Linearize moves to a point, whose slices must stay as they are until the last
// solve there.
func (s *Solver) Linearize(at *measure.Point) error {
	if s.at, s.age = *at, s.age+1; s.jacobian.Data != nil {
		return nil // the next solve differences it, if it is too old
	}

	// A Krylov vector mixes all components, so none may count as very small.
	floor := 1e-3 * linalg.RMS(at.Sizes)
	for i, size := range at.Sizes {
		s.weights[i] = size + floor
	}
	s.at.Sizes = s.weights
	switch {
	case s.diagonal.Data == nil:
		return nil
	case s.known.JacDiagonal != nil:
		return s.equation.Linearize(&s.diagonal, measure.DiagonalEK1, nil, at)
	}
	return s.equation.Linearize(&s.diagonal, measure.EKL, s.rate, at)
}

// difference sets the Jacobian and its width.
func (s *Solver) difference() error {
	if s.known.Bandwidth > 0 {
		return s.equation.Differences().Band(s.jacobian.Data, s.jacobian.Stride, s.width, s.width, &s.at)
	}
	err := s.equation.Linearize(&s.jacobian, measure.EK1, nil, &s.at)
	if s.order, s.width = narrowOrder(&s.jacobian); s.order != nil {
		s.x = append(s.x[:0], s.jacobian.Data...)
		for i, from := range s.order {
			for j := max(0, i-s.width); j <= min(len(s.order)-1, i+s.width); j++ {
				s.jacobian.Set(i, j, s.x[from*s.jacobian.Stride+s.order[j]])
			}
		}
	}
	return err
}

// A Jacobian serves at so many points, and its factorisation while γ stays within
// the slack of its own.
const oldest, slack = 20, 0.03

// refresh makes b a factorisation of I - γ·J, unless it is still near enough to one.
func refresh[T number](b *band[T], s *Solver, gamma T, scale scaler[T]) error {
	if s.age >= oldest {
		s.real.gamma, s.complex[0].gamma, s.complex[1].gamma = 0, 0, 0
		if err := s.difference(); err != nil {
			return err
		}
		if s.age = 0; s.width <= 2 {
			s.diagonals = fiveDiagonals(s.diagonals, &s.jacobian, s.width)
		}
	}
	if magnitude(gamma-b.gamma) < slack*magnitude(gamma) {
		return nil
	}
	n := s.jacobian.Rows
	b.gamma = gamma
	if b.isNarrow = s.width <= 2 && b.narrow.factor(s.diagonals, gamma, scale); b.isNarrow {
		return nil
	}
	b.reset(n, s.width)
	for i := range n {
		first := max(0, i-s.width)
		row := b.row(i, first)
		scale(row[:min(i+s.width+1, n)-first], -gamma, s.jacobian.Data[i*s.jacobian.Stride+first:])
		row[i-first]++
	}
	b.factor()
	return nil
}

// A scaler writes c·x.
type scaler[T number] func(dst []T, c T, x []float64)

func scaleComplex(dst []complex128, c complex128, x []float64) {
	for i, v := range x[:len(dst)] {
		dst[i] = complex(real(c)*v, imag(c)*v)
	}
}

// permute takes a vector into the order of the band, or back.
func (s *Solver) permute(x []float64, back bool) {
	s.x = append(s.x[:0], x[:len(s.order)]...)
	for place, i := range s.order {
		if back {
			x[i] = s.x[place]
		} else {
			x[place] = s.x[i]
		}
	}
}

// Factors reports whether the solver does, and so pays for each new γ.
func (s *Solver) Factors() bool { return s.jacobian.Data != nil }

// Stale reports whether the last Solve used a Jacobian from an earlier point.
func (s *Solver) Stale() bool { return s.jacobian.Data != nil && s.age > 0 }

// Discard drops the Jacobian.
func (s *Solver) Discard() { s.age = oldest }

// Solve overwrites x with about (I - γ·J)⁻¹·x.
func (s *Solver) Solve(x []float64, gamma float64) error {
	if s.jacobian.Data != nil {
		if err := refresh(&s.real, s, gamma, linalg.ScaleTo); err != nil {
			return err
		}
		s.permute(x, false)
		s.real.solve(x)
		s.permute(x, true)
		return nil
	}
	return s.krylov.solve(x, func(dst, v []float64) error {
		err := s.equation.Differences().Times(dst, v, &s.at)
		linalg.ScaleAndAdd(dst, -gamma, dst, v)
		return err
	}, func(v []float64) { s.precondition(v, gamma) })
}

// SolveComplex is Solve for a complex γ. x holds the real parts, then the
// imaginary. There is room for two factorisations, between which the last chooses.
func (s *Solver) SolveComplex(x []float64, gamma complex128, which int) error {
	n := len(x) / 2
	if s.jacobian.Data != nil {
		b := &s.complex[which]
		if err := refresh(b, s, gamma, scaleComplex); err != nil {
			return err
		}
		s.z = slices.Grow(s.z[:0], n)
		re, im, z := x[:n], x[n:][:n], s.z[:n]
		s.permute(re, false)
		s.permute(im, false)
		for i := range z {
			z[i] = complex(re[i], im[i])
		}
		b.solve(z)
		for i, v := range z {
			re[i], im[i] = real(v), imag(v)
		}
		s.permute(re, true)
		s.permute(im, true)
		return nil
	}

	// As 1/γ - J, the real form's spectrum stays close to that of -J.
	shift, length := 1/gamma, cmplx.Abs(gamma)
	if real(gamma) < 0 {
		length = -length
	}
	for i := range n {
		z := shift * complex(x[i], x[n+i])
		x[i], x[n+i] = real(z), imag(z)
	}
	return s.krylov.solve(x, func(dst, v []float64) error {
		for _, first := range []int{0, n} {
			if err := s.equation.Differences().Times(dst[first:][:n], v[first:][:n], &s.at); err != nil {
				return err
			}
		}
		for i := range n {
			z := shift * complex(v[i], v[n+i])
			dst[i], dst[n+i] = real(z)-dst[i], imag(z)-dst[n+i]
		}
		return nil
	}, func(v []float64) {
		s.precondition(v[:n], length)
		s.precondition(v[n:], length)
	})
}

func (s *Solver) precondition(v []float64, gamma float64) {
	if s.known.Preconditioner != nil {
		copy(s.state, s.at.Arguments)
		s.known.Preconditioner(v, gamma, s.at.T, s.state)
	}
	for i, slope := range s.diagonal.Data {
		v[i] /= 1 + linalg.Larger(0, -gamma*slope)
	}
}
