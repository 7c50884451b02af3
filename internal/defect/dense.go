package defect

import (
	"math"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// dense solves the collocation equations with the Jacobian of every stage.
// Nothing less keeps the phase error of a relaxation oscillation, which swells
// by many orders in each jump and must come out of it intact.
type dense struct {
	*system
	noise          []float64 // of the last equations, whose defect it then explains
	jacobian       linalg.Matrix
	matrix         linalg.Rotations
	triangle, x, y linalg.Matrix
	column         linalg.Matrix // x
	explicit       *explicit     // for a small error on a gentle step
}

func newDense(s *system, noise []float64) *dense {
	n := stages * s.Dim()
	c := &dense{
		system: s, explicit: newExplicit(s), noise: noise, jacobian: linalg.New(s.Dim(), s.Arguments()),
		matrix: linalg.NewRotations(n, n, n), triangle: linalg.New(n, n), x: linalg.New(1, n), y: linalg.New(1, n),
	}
	c.column = linalg.View(c.x.Data, n, 1)
	return c
}

// solve sets up M_j·Σ_k D_jk·e_k - h·J_j·e_j = h·δ_j for the stages j, with each
// component in units of its size, and solves it by an LQ factorisation. M is the
// identity unless the equation is implicit.
func (c *dense) solve(in *interval) error {
	d, lag := in.e.Cols, c.lag(in)
	if in.gentle && lag == 0 && c.solveExplicitly(in) {
		return nil
	}
	clear(c.matrix.V.Data)
	for j := range stages {
		right, derivative := c.x.Data[j*d:][:d], radau.derivative.Row(j+1)
		if err := c.forcing(right, in, j, lag); err != nil {
			return err
		}
		if err := c.Linearize(&c.jacobian, measure.EK1, nil, c.linearization(in, j)); err != nil {
			return err
		}
		c.excuseNoise(right, in, j)
		for i, size := range in.size {
			row, slopes, inverse := c.matrix.V.Row(j*d+i), c.jacobian.Row(i), 1/size
			for m, slope := range slopes[:d] {
				row[j*d+m] = -in.h * slope * (in.size[m] * inverse)
			}
			for k := 0; k < stages && len(slopes) == d; k++ {
				row[k*d+i] += derivative[k+1]
			}
			for m, slope := range slopes[d:] { // of -M
				for k := range stages {
					row[k*d+m] -= derivative[k+1] * slope * (in.size[m] * inverse)
				}
				right[i] += derivative[0] * slope * (in.e.Data[m] - lag*in.velocity[m])
			}
			right[i] *= inverse
		}
	}

	clear(c.triangle.Data)
	clear(c.y.Data)
	c.matrix.Absorb(&c.triangle)
	linalg.SolveLowerTo(&c.column, &c.triangle, c.x.Data)
	c.matrix.Undo(&c.x, &c.y)
	for j := range stages {
		e := in.e.Row(j + 1)
		for i, size := range in.size {
			e[i] = size * c.y.Data[j*d+i]
		}
	}
	restore(in, lag)
	return nil
}

// solveExplicitly tries the cheap way, for a small error. An error that grows at once
// may mean that the equation is stiff inside the step, so that result does not stand.
func (c *dense) solveExplicitly(in *interval) bool {
	strain := in.strain
	calm := shrinkage(in) == 1 && c.explicit.solve(in) == nil
	for i, e := range in.e.Row(stages) {
		calm = calm && math.Abs(e) <= 2*(math.Abs(in.e.Data[i])+in.recent[i])
	}
	if !calm {
		in.strain = strain
	}
	return calm
}

// excuseNoise takes the defect of the noisy equations out of the right side.
func (c *dense) excuseNoise(right []float64, in *interval, j int) {
	if c.noise == nil {
		return
	}
	c.moved = append(c.moved[:0], right...)
	c.defect(c.moved, in, j)
	first := len(right) - len(c.noise)
	for i, noise := range c.noise {
		if noise > 0 {
			right[first+i] -= c.moved[first+i]
		}
	}
}
