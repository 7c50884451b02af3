package defect

import (
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// An interval is a step, or a part of one, with the mean on it.
type interval struct {
	h      float64
	times  [stages]float64
	u, du  linalg.Matrix // the mean and h times its slope, at the stages
	e      linalg.Matrix // the error at the nodes, of which the first is given
	slope0 []float64     // e' at the first node
	size   []float64     // of each component
}

// A collocation fills in the error at the stages of an interval.
type collocation interface {
	solve(*interval) error
}

// explicit serves where the filter did without the Jacobian, and its steps are
// therefore short enough for a predictor and a corrector. Evaluating f at the
// corrected mean gives J·e + δ in one call.
type explicit struct {
	equation     *measure.Equation
	slopes       linalg.Matrix // h·e' at the nodes
	probe, moved []float64
}

func newExplicit(equation *measure.Equation) *explicit {
	d := equation.Dim()
	return &explicit{equation, linalg.New(stages+1, d), make([]float64, d), make([]float64, d)}
}

// linearRange is the relative error up to which f is as good as linear in it.
const linearRange = 1e-4

func (c *explicit) solve(in *interval) error {
	d, first := in.e.Cols, in.e.Row(0)
	var relative float64
	for i, slope := range in.slope0 {
		c.slopes.Data[i] = in.h * slope
		if e := math.Abs(first[i]); e > relative*in.size[i] {
			relative = e / in.size[i]
		}
	}
	for j := range stages {
		e, weights := in.e.Slice(j+1, 0, 1, d), radau.predictor.Slice(j, 0, 1, j+1)
		copy(e.Data, first)
		linalg.MulAdd(&e, &weights, &c.slopes)
		if err := c.slope(in, j, relative); err != nil {
			return err
		}
	}
	e, slopes := in.e.Slice(1, 0, stages, d), c.slopes.Slice(1, 0, stages, d)
	for sweep := 0; ; sweep++ {
		for j := range stages {
			copy(e.Row(j), first)
		}
		linalg.MulAdd(&e, &radau.integral, &slopes)
		if sweep >= int(filter.Knobs[7]) {
			return nil
		}
		for j := range stages {
			if err := c.slope(in, j, relative); err != nil {
				return err
			}
		}
	}
}

// slope evaluates h·(J·e + δ) at stage j, for an error of the given relative size.
func (c *explicit) slope(in *interval, j int, relative float64) error {
	u, du, e, slope := in.u.Row(j), in.du.Row(j), in.e.Row(j+1), c.slopes.Row(j+1)
	shrink := 1.0
	if relative > linearRange {
		shrink = linearRange * linearRange / relative
	}
	for i := range c.probe {
		c.probe[i] = u[i] + shrink*e[i]
	}
	if err := c.equation.Eval(slope, in.times[j], c.probe); err != nil {
		return err
	}
	if shrink < 1 {
		if err := c.equation.Eval(c.moved, in.times[j], u); err != nil {
			return err
		}
		for i, f := range c.moved {
			slope[i] = f + (slope[i]-f)/shrink
		}
	}
	for i := range slope {
		slope[i] = in.h*slope[i] - du[i]
	}
	return nil
}

// implicit solves the collocation equations with the Jacobian of every stage.
// Nothing less keeps the phase error of a relaxation oscillation, which swells
// by many orders in each jump and must come out of it intact.
type implicit struct {
	equation           *measure.Equation
	tolerance          *filter.Tolerance
	value, probes, jac []float64
	system             linalg.Rotations
	triangle, x, y     linalg.Matrix
}

func newImplicit(equation *measure.Equation, tolerance *filter.Tolerance) *implicit {
	d := equation.Dim()
	n := stages * d
	return &implicit{
		equation, tolerance, make([]float64, d), make([]float64, d), make([]float64, d*d),
		linalg.NewRotations(n, n, n), linalg.New(n, n), linalg.New(1, n), linalg.New(1, n),
	}
}

// solve sets up Σ_k D_jk·e_k - h·J_j·e_j = h·δ_j for the stages j, with each
// component in units of its size, and solves it by an LQ factorisation.
func (c *implicit) solve(in *interval) error {
	d, first := in.e.Cols, in.e.Row(0)
	clear(c.system.V.Data)
	for j := range stages {
		u, du, derivative := in.u.Row(j), in.du.Row(j), radau.derivative.Row(j+1)
		if err := c.equation.Eval(c.value, in.times[j], u); err != nil {
			return err
		}
		c.tolerance.ProbeSizes(c.probes, u, du)
		if err := c.equation.Jacobian(c.jac, in.times[j], u, c.value, c.probes); err != nil {
			return err
		}
		for i, size := range in.size {
			row, inverse := c.system.V.Row(j*d+i), 1/size
			for k, slope := range c.jac[i*d:][:d] {
				row[j*d+k] = -in.h * slope * (in.size[k] * inverse)
			}
			for k, weight := range derivative[1:] {
				row[k*d+i] += weight
			}
			c.x.Data[j*d+i] = (in.h*c.value[i] - du[i] - derivative[0]*first[i]) * inverse
		}
	}

	clear(c.triangle.Data)
	clear(c.y.Data)
	c.system.Absorb(&c.triangle)
	column := linalg.View(c.x.Data, c.x.Cols, 1)
	linalg.SolveLower(&column, &c.triangle)
	c.system.Undo(&c.x, &c.y)
	for j := range stages {
		for i, size := range in.size {
			in.e.Set(j+1, i, size*c.y.Data[j*d+i])
		}
	}
	return nil
}
