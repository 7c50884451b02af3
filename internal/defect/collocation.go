package defect

import (
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// An interval is a step, or a part of one, with the mean on it.
type interval struct {
	h, fraction float64 // its length, and its share of the step
	times       [stages]float64
	u, du       linalg.Matrix // the mean and h times its slope, at the stages
	e           linalg.Matrix // the error at the nodes, of which the first is given
	slope0      []float64     // e' at the first node
	velocity    []float64     // u' there, as the interval before had it
	size        []float64     // of each component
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
	for j := range stages {
		copy(e.Row(j), first)
	}
	linalg.MulAdd(&e, &radau.integral, &slopes)
	return nil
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
	lag := c.lag(in)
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
			c.x.Data[j*d+i] = (in.h*c.value[i] - du[i] - derivative[0]*(first[i]-lag*in.velocity[i])) * inverse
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
			in.e.Set(j+1, i, size*c.y.Data[j*d+i]+lag/in.h*in.du.At(j, i))
		}
	}
	return nil
}

// lag returns the time by which the mean trails the solution, if that is longer
// than the step, and otherwise zero.
//
// Where f does not depend on time, a lag stays what it is, and its share of the
// error is lag·u'. The linear equation would add lag·δ' to that, a term of
// second order which is false, and large in a jump much briefer than the lag.
func (c *implicit) lag(in *interval) float64 {
	var along, speed float64
	for i, e := range in.e.Row(0) {
		v := in.h * in.velocity[i] / in.size[i]
		along += v * e / in.size[i]
		speed += v * v
	}
	if math.Abs(along)*in.fraction <= speed || math.Sqrt(speed) < 10*c.tolerance.Rel {
		return 0
	}
	u := in.u.Row(0)
	if c.equation.Eval(c.value, in.times[0], u) != nil || c.equation.Eval(c.probes, in.times[stages-1], u) != nil || !slices.Equal(c.value, c.probes) {
		return 0
	}
	// u' stands for the solution's slope only where the defect is small beside it.
	var defect float64
	for i, f := range c.value {
		defect += math.Pow((in.h*f-in.du.At(0, i))/in.size[i], 2)
	}
	if defect > 1e-4*speed {
		return 0
	}
	return in.h * along / speed
}
