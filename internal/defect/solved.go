package defect

import (
	"context"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// solved is the dense collocation of an explicit equation, solved beforehand on
// each whole step. The error at the stages is affine in that at the start, e:
// it is the row (1, e) times the step's matrix.
type solved struct {
	*dense
	matrices []float64 // by step; one that begins with NaN could not be solved
	step     int       // the one in hand
}

func (s *solved) matrix(step, d int) linalg.Matrix {
	return linalg.View(s.matrices[step*(1+d)*stages*d:], 1+d, stages*d)
}

func (s *solved) solve(in *interval) error {
	d := in.e.Cols
	m := s.matrix(s.step, d)
	if in.fraction < 1 || math.IsNaN(m.Data[0]) {
		return s.dense.solve(in)
	}
	lag, errors := s.lag(in), in.e.Data[d:][:stages*d]
	copy(errors, m.Data)
	for i, e := range in.e.Row(0) {
		linalg.ScaleAndAdd(errors, e-lag*in.velocity[i], m.Row(1+i), errors)
	}
	restore(in, lag)
	return nil
}

// solveSteps fills in the matrices.
func (s *Sweep) solveSteps(ctx context.Context, known *solved) error {
	states, d := s.Posterior.States(), len(s.Y0)
	known.matrices = make([]float64, len(states)*(1+d)*stages*d)
	estimators, equations := make([]*Estimator, s.Workers), make([]*measure.Equation, s.Workers)
	err := crew.Ranges(ctx, s.Workers, len(states)-1, func(worker, from, to int) error {
		if estimators[worker] == nil {
			estimators[worker], equations[worker] = s.newEstimator()
		}
		for n := from + 1; n <= to; n++ {
			if n == from+1 || states[n].Restarted {
				equations[worker].Confine(s.Stretch(n))
			}
			if m := known.matrix(n, d); states[n].T != states[n-1].T {
				estimators[worker].solveStep(&m, &states[n-1], &states[n], s.Posterior.GridMean(n-1), s.Posterior.GridMean(n))
			}
		}
		return nil
	})
	for _, e := range equations {
		if e != nil {
			s.Evaluations += e.Evaluations()
		}
	}
	return err
}

// solveStep writes a step's matrix, with an estimator that carries no error. What
// goes wrong is left for the one that does to find again.
func (e *Estimator) solveStep(dst *linalg.Matrix, prev, next *filter.State, left, right []float64) {
	in, c := &e.interval, e.collocation.(*dense)
	r := &e.current
	e.interpolant.Join(&r.span, prev, next, left, right)
	e.tabulateStart(prev.T, r.span.Ends)
	filter.Arguments(r.end, right, e.layout.Dim(), next.H)
	e.system.tolerance.Sizes(in.size, r.end, in.du.Row(0))
	for j, node := range nodes[1:] {
		in.times[j] = prev.T + node*next.H
	}
	in.times[stages-1] = next.T
	e.interpolant.Tabulate(e.table, &r.span, nodes[1:], 0, 1)
	e.unscale(stages)
	if c.solve(in) != nil {
		dst.Data[0] = math.NaN()
		return
	}
	d := len(in.size)
	copy(dst.Row(0), in.e.Data[d:])
	for i, size := range in.size {
		clear(c.x.Data)
		clear(c.y.Data)
		for j := range stages {
			c.x.Data[j*d+i] = -radau.derivative.At(j+1, 0) / size
		}
		linalg.SolveLowerTo(&c.column, &c.triangle, c.x.Data)
		c.matrix.Undo(&c.x, &c.y)
		for k, v := range c.y.Row(0) {
			dst.Set(1+i, k, in.size[k%d]*v)
		}
	}
}
