// Package reference solves initial value problems to rounding, by a classical
// method that shares no code with the filters. It serves the tests.
package reference

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
)

// Func writes the derivative at (t, y) to dy.
type Func = func(dy []float64, t float64, y []float64)

// nodes are those of the Radau IIA method of order 13.
var nodes = []float64{
	0.029316427159784892, 0.14807859966848429, 0.33698469028115430, 0.55867151877155013,
	0.76923386203005450, 0.92694567131974111, 1,
}

// weights[j][k] is the integral of the k-th Lagrange polynomial up to node j.
var weights = func() (a [7][7]float64) {
	for j := range a {
		for k := range a {
			a[j][k] = quad.Fixed(func(x float64) float64 {
				product := 1.0
				for m, node := range nodes {
					if m != k {
						product *= (x - node) / (nodes[k] - node)
					}
				}
				return product
			}, 0, nodes[j], 4, nil, 0)
		}
	}
	return a
}()

// Solver is Radau collocation with Newton's method, step doubling and
// compensated sums.
type Solver struct {
	F Func

	// Tolerance bounds the relative difference between one step and two halves.
	Tolerance float64

	// Floor is the magnitude below which errors count as absolute.
	Floor float64

	// NotStiff saves the Jacobian.
	NotStiff bool
}

// Solve returns the solution at each of the times, which increase from t0.
func (s Solver) Solve(y0 []float64, t0 float64, times []float64) ([][]float64, error) {
	y, carry := slices.Clone(y0), make([]float64, len(y0))
	t, h := t0, (times[len(times)-1]-t0)*1e-9
	var path [][]float64
	for _, end := range times {
		for t < end {
			next := min(t+h, end)
			if next == t {
				return nil, fmt.Errorf("the reference solver stalled at t=%g", t)
			}
			increment, relativeError := s.doubleStep(y, t, next-t)
			if relativeError > 1 || next < end {
				h = (next - t) * max(0.25, min(3, 0.8*math.Pow(relativeError, -0.1)))
			}
			if relativeError > 1 {
				continue
			}
			for i, v := range increment {
				sum := y[i] + (v + carry[i])
				y[i], carry[i] = sum, (v+carry[i])-(sum-y[i])
			}
			t = next
		}
		path = append(path, slices.Clone(y))
	}
	return path, nil
}

// doubleStep returns the increment of two half steps, and how far one whole
// step is from it as a multiple of the tolerance.
func (s Solver) doubleStep(y []float64, t, h float64) (increment []float64, relativeError float64) {
	whole, increment := s.step(y, t, h), s.step(y, t, h/2)
	if whole == nil || increment == nil {
		return nil, math.Inf(1)
	}
	middle := slices.Clone(y)
	for i, v := range increment {
		middle[i] += v
	}
	second := s.step(middle, t+h/2, h/2)
	if second == nil {
		return nil, math.Inf(1)
	}
	for i, v := range second {
		increment[i] += v
		relativeError = max(relativeError, math.Abs(increment[i]-whole[i])/(s.Floor+math.Abs(y[i])+math.Abs(whole[i]))/s.Tolerance)
	}
	return increment, relativeError
}

// step returns the increment of one step, or nil if Newton's method fails.
func (s Solver) step(y []float64, t, h float64) []float64 {
	d, stages := len(y), len(nodes)
	z, slopes, state := make([]float64, stages*d), make([]float64, stages*d), make([]float64, d)
	correction := mat.NewVecDense(stages*d, nil)
	var lu *mat.LU
	if !s.NotStiff {
		lu = s.newtonMatrix(y, t, h)
	}
	previous := math.Inf(1)
	for range 60 {
		for k, node := range nodes {
			for i := range state {
				state[i] = y[i] + z[k*d+i]
			}
			s.F(slopes[k*d:][:d], t+node*h, state)
		}
		for n := range z {
			var sum float64
			for k, weight := range weights[n/d] {
				sum += weight * slopes[k*d+n%d]
			}
			correction.SetVec(n, h*sum-z[n])
		}
		if lu != nil {
			_ = lu.SolveVecTo(correction, false, correction) // a bad solve shows as slow convergence
		}
		var change float64
		for n := range z {
			z[n] += correction.AtVec(n)
			change = max(change, math.Abs(correction.AtVec(n))/(s.Floor+math.Abs(y[n%d])+math.Abs(z[n])))
		}
		if change < 1e-18 || change >= previous && change < 1e-14 {
			return z[(stages-1)*d:]
		}
		previous = change
	}
	return nil
}

// newtonMatrix factors I - h·A ⊗ J.
func (s Solver) newtonMatrix(y []float64, t, h float64) *mat.LU {
	d, n := len(y), len(nodes)*len(y)
	m, base, moved := mat.NewDense(n, n, nil), make([]float64, d), make([]float64, d)
	s.F(base, t, y)
	for j := range y {
		probe, delta := slices.Clone(y), 1e-8*(s.Floor+math.Abs(y[j]))
		probe[j] += delta
		s.F(moved, t, probe)
		for row := range n {
			for k, weight := range weights[row/d] {
				m.Set(row, k*d+j, -h*weight*(moved[row%d]-base[row%d])/delta)
			}
		}
	}
	for i := range n {
		m.Set(i, i, m.At(i, i)+1)
	}
	var lu mat.LU
	lu.Factorize(m)
	return &lu
}
