package defect

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Smoothed is the smoothed mean of a whole pass, as [TwoPoint] needs it.
type Smoothed struct {
	Values, Slopes *Curve
	spans          []smoother.Span
	layout         *filter.Layout
	interpolant    *smoother.Interpolant
	first, states  int
}

// NewSmoothed takes the states of a pass and their smoothed means. From the given
// one on, there is one for each mesh point. The others are observations at the ends.
func NewSmoothed(mesh []float64, states []filter.State, means []float64, first int) *Smoothed {
	l, size := states[0].Layout(), len(states[0].Mean())
	d := l.Dim()
	s := &Smoothed{NewCurve(mesh, d), NewCurve(mesh, d), make([]smoother.Span, len(mesh)-1), l, smoother.NewInterpolant(l), first, len(states)}
	states, means = states[first:], means[first*size:]
	interpolant, ends, table := s.interpolant, make([]float64, 2*size*len(s.spans)), make([]float64, 2*stages*d)
	set := func(point int, x []float64, h float64) {
		filter.Arguments(table[:2*d], x, d, h)
		copy(s.Values.Values.Row(point), table)
		copy(s.Slopes.Values.Row(point), table[d:])
	}
	set(0, means, states[0].H)
	for n := range s.spans {
		span, right := &s.spans[n], means[(n+1)*size:][:size]
		span.Ends = ends[2*n*size:][:2*size]
		interpolant.Join(span, &states[n], &states[n+1], means[n*size:][:size], right)
		interpolant.Tabulate(table[:2*(stages-1)*d], span, lobattoNodes[1:stages], 0, 1)
		for j := range stages - 1 {
			set(stages*n+j+1, table[2*j*d:], span.H)
		}
		set(stages*(n+1), right, span.H)
	}
	return s
}

// Surprise returns by how much the n-th interval's end differs from what the
// prior predicts at its start, as a Nordsieck vector.
func (s *Smoothed) Surprise(n int) []float64 { return s.spans[n].Ends[len(s.spans[n].Ends)/2:] }

// Sharpen integrates the defect over the n-th interval with many points, in case f
// jumps or bends there. It changes the middle slope so that the collocation, which
// has five points, finds that integral too. p has evaluated the values.
func (s *Smoothed) Sharpen(p *TwoPoint, n int) error {
	const points = 128
	if p.Singular(stages*n) || p.Singular(stages*(n+1)) {
		return nil
	}
	span, d, interpolant := &s.spans[n], s.layout.Dim(), s.interpolant
	u, slope, f, missed := make([]float64, d), make([]float64, d), make([]float64, d), make([]float64, d)
	add := func(weight float64, f, slope []float64) {
		floats.AddScaled(missed, weight, f)
		floats.AddScaled(missed, -weight, slope)
	}
	for k := range points {
		t := span.T0 + (float64(k)+0.5)/points*span.H
		interpolant.At(u, span, 0, t, false)
		interpolant.At(slope, span, 1, t, false)
		if err := p.Equation.Eval(f, t, u); err != nil {
			return err
		}
		add(1.0/points, f, slope)
	}
	weights := &lobatto[0][stages-1]
	for j, weight := range weights {
		add(-weight, p.F.Row(stages*n+j), s.Slopes.Values.Row(stages*n+j))
	}
	floats.AddScaled(s.Slopes.Middle(n), -1/weights[stages/2], missed)
	return nil
}

// Track returns the track of the mean's error e. No bar is narrower than the
// effect of rounding.
func (s *Smoothed) Track(e, rounding *Curve) *Track {
	t, d := NewTrack(s.layout), s.layout.Dim()
	t.records = make([]record, s.states)
	around, atNodes := s.around(e, rounding), linalg.View(make([]float64, (stages+1)*d), stages+1, d)
	for n, span := range s.spans {
		values := e.On(n)
		linalg.Mul(&atNodes, &lobattoToRadau, &values)
		r := record{span: span, end: s.Values.Values.Row(stages * (n + 1)), pieces: t.arena.Take(pieceSize(d))[:0]}
		copy(r.addPiece(span.T0, span.T1, &atNodes, around.Row(n)), around.Row(n+1))
		t.records[s.first+n+1] = r
	}
	for n := range t.records { // an instant is read as the end of the step beside it
		t.records[n] = t.records[s.first+min(max(n-s.first, 1), len(s.spans))]
	}
	return t
}

// around returns the size of the error around each mesh point. An end stands
// alone, since a condition may fix it.
func (s *Smoothed) around(e, rounding *Curve) linalg.Matrix {
	d, last := s.layout.Dim(), len(s.spans)
	around := linalg.View(make([]float64, (last+1)*d), last+1, d)
	for n := range last + 1 {
		reach := min(n, last-n, 1)
		for i := range d {
			var sum, floor float64
			for point := stages * (n - reach); point <= stages*(n+reach); point += stages {
				sum += math.Abs(e.Values.At(point, i))
				floor += math.Abs(rounding.Values.At(point, i)) + linalg.Epsilon*math.Abs(s.Values.Values.At(point, i))
			}
			around.Set(n, i, linalg.Larger(sum, floor)/float64(2*reach+1))
		}
	}
	return around
}

// lobattoToRadau takes a quartic's values at the one set of nodes to the other.
var lobattoToRadau = func() linalg.Matrix {
	m := linalg.New(stages+1, stages+1)
	for j, node := range nodes {
		basis(m.Row(j), 0, node, &lobattoMonomials)
	}
	return m
}()
