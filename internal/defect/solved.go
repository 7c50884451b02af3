package defect

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/linalg"
)

// solved is the dense collocation of an explicit equation, solved beforehand on
// each whole step. The error at the stages is affine in that at the start, e:
// it is the row (1, e) times the step's matrix.
type solved struct {
	*dense
	carrier *carrier
}

func (s *Sweep) matrix(step int) linalg.Matrix {
	d := s.Posterior.Layout().Degree * s.Posterior.Layout().Dim()
	return linalg.View(s.matrices[step*(1+d)*stages*d:], 1+d, stages*d)
}

func (s *solved) solve(in *interval) error {
	d, m := in.e.Cols, s.carrier.sweep.matrix(s.carrier.state)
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
func (s *Sweep) solveSteps(ctx context.Context) error {
	states, d, carriers := s.Posterior.States(), len(s.mean(0)), make([]*carrier, s.Workers)
	s.matrices = make([]float64, len(states)*(1+d)*stages*d)
	return crew.Ranges(ctx, s.Workers, len(states)-1, func(worker, from, to int) error {
		if carriers[worker] == nil {
			carriers[worker] = s.newCarrier(from)
		}
		for n, c := from+1, carriers[worker]; n <= to; n++ {
			if n == from+1 || states[n].Restarted {
				c.equation.Confine(s.Stretch(n))
			}
			if m := s.matrix(n); states[n].T != states[n-1].T {
				c.solveStep(&m, &states[n-1], &states[n], s.Posterior.GridMean(n-1), s.Posterior.GridMean(n))
			}
		}
		return nil
	})
}

const (
	// A carrier sets out this many states before its part, to learn the error's
	// recent size. A part is much longer than that.
	runUp, shortestRun = 128, 1024

	// The share of the error by which two carriers may disagree where they meet.
	allowedGap = 0.01
)

// carryInParts starts a carrier for each part of the path, from the error that the
// matrices predict. They know nothing of halved steps, nor of errors too large to
// be linear. So the result stands only if each carrier ends where the next began.
func (s *Sweep) carryInParts(ctx context.Context) (done bool, err error) {
	last := len(s.Posterior.States()) - 1
	parts := min(s.Workers, last/shortestRun)
	if parts < 2 || s.Model.Noise != nil {
		return false, nil
	}
	first := func(part int) int { return part * last / parts }
	starts, predicted := make([][]float64, parts), make([]float64, len(s.mean(0)))
	for part, n := 1, 0; part < parts; part++ {
		s.predict(predicted, n, first(part)-runUp)
		starts[part], n = slices.Clone(predicted), first(part)-runUp
	}

	carriers := make([]*carrier, parts)
	err = crew.Do(ctx, s.Workers, parts, func(_, part int) error {
		c := s.newCarrier(max(0, first(part)-runUp))
		carriers[part], c.steps = c, c.state
		copy(c.interval.e.Row(0), starts[part])
		if err := c.carry(ctx, first(part), false); err != nil {
			return err
		}
		starts[part] = slices.Clone(c.interval.e.Row(0))
		return c.carry(ctx, first(part+1), true)
	})
	done = err == nil
	for part := 0; part < parts && done; part++ {
		c := carriers[part]
		done, s.Worst = c.saturation.limit == nil, max(s.Worst, c.Worst())
		for i := 0; i < len(predicted) && part+1 < parts; i++ {
			done = done && math.Abs(c.interval.e.At(0, i)-starts[part+1][i]) <= allowedGap*c.recent[i]
		}
	}
	return done, err
}

// predict takes the error e from one state to another by the matrices alone.
func (s *Sweep) predict(e []float64, from, to int) {
	states, d := s.Posterior.States(), len(e)
	before, after := linalg.View(make([]float64, d), 1, d), linalg.View(e, 1, d)
	for n := from + 1; n <= to; n++ {
		if states[n].Restarted {
			s.act(e, n)
		} else if m := s.matrix(n); states[n].T != states[n-1].T {
			slopes := m.Slice(1, (stages-1)*d, d, d)
			copy(before.Data, e)
			copy(e, m.Data[(stages-1)*d:])
			linalg.MulAdd(&after, &before, &slopes)
		}
	}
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
