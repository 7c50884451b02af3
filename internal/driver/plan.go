package driver

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/law"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// A plan is what the nodes of an iterated smoother stand for.
type plan struct {
	steps     int
	firstStep float64
	instants  []*instant // by node
	breaks    []float64  // the times of the jumps
}

// An instant is a node that is not a step.
type instant struct {
	from, to int // the stops that it takes; none for the laws
	batch    int // which of their batches

	origin *measure.Start // from which the laws are taken
	action linalg.Matrix  // a restart's derivative of the state after by the state before
}

// lay builds the chain: a node for each step, followed by those for the data,
// the laws and the jumps there, in the order that a march takes them.
func (it *Iterated) lay(ctx context.Context) error {
	h, err := it.newHelper()
	if err != nil {
		return err
	}
	it.helpers = []*helper{h}
	stops, taken := h.stops, 0
	for _, s := range stops {
		if s.breaks {
			it.breaks = append(it.breaks, s.t)
		}
	}
	steps := it.layGrid(h)
	nodes := make([]filter.Node, 1, 1+len(steps)*(1+len(h.batches))+len(stops))
	it.instants = make([]*instant, 1, cap(nodes))
	workers := min(it.planners(), len(steps))
	_ = crew.Do(ctx, workers, workers, func(_, part int) error { // fresh memory is slow to touch first
		clear(nodes[part*cap(nodes)/workers : (part+1)*cap(nodes)/workers])
		return nil
	})
	nodes[0].T, nodes[0].H, nodes[0].Unit = it.T0, steps[0].t-it.T0, 1
	add := func(node filter.Node, what *instant) {
		nodes, it.instants = append(nodes, node), append(it.instants, what)
	}
	observe := func(batches int, what instant) {
		for ; what.batch < batches; what.batch++ {
			own, last := what, &nodes[len(nodes)-1]
			add(filter.Node{Kind: filter.ObservationNode, T: last.T, H: last.H, Inner: last.Inner}, &own)
		}
	}
	due := func(t float64, breaks bool) (from int) {
		for from = taken; taken < len(stops) && (breaks || !stops[taken].breaks) && (h.same(t, stops[taken].t) || it.Before(stops[taken].t, t)); {
			taken++
		}
		return from
	}

	due(it.T0, false) // an exact start has nothing to learn
	t, origin := it.T0, &measure.Start{T: it.T0, Y: it.Y0}
	for n := range steps {
		step := &steps[n]
		if n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if from := due(t, true); taken > from {
			add(filter.Node{Kind: filter.RestartNode, T: t, H: step.t - t}, &instant{from: from, to: taken})
			origin = it.originAt(t)
		}
		from := due(step.t, false)
		breaks := taken < len(stops) && h.same(step.t, stops[taken].t)
		step.node = len(nodes)
		add(filter.Node{T: step.t, H: step.t - t, Inner: step.inner, Break: breaks}, nil)
		if t = step.t; taken > from {
			batches, err := h.dataBatches(from, taken)
			if err != nil {
				return err
			}
			observe(len(batches), instant{from: from, to: taken})
		}
		observe(len(h.batches), instant{origin: origin})
	}
	if err := it.checkSize(len(nodes)); err != nil {
		return err
	}

	first := h.filter.NewState(make([]float64, h.filter.Layout().Size()))
	first.T, first.H, first.Unit = it.T0, nodes[0].H, 1
	if err := it.begin(ctx, h, first.Mean(), &nodes[0], it.Y0, true); err != nil {
		return err
	}
	it.steps, it.firstStep, it.problem.Chain = len(steps), nodes[0].H, filter.NewChain(it.Model, first, nodes)
	return it.setNoise(ctx, steps)
}

// planners returns how many goroutines the solver will have.
func (it *Iterated) planners() int {
	if own, ok := it.Inference.(interface{ Goroutines(workers int) int }); ok {
		return own.Goroutines(it.Workers)
	}
	return crew.Size(it.Workers)
}

// A plannedStep ends at t, within the step that led to the pilot's state guide.
type plannedStep struct {
	t     float64
	inner bool
	guide int
	node  int
}

func (it *Iterated) layGrid(h *helper) []plannedStep {
	states := it.guide.States()
	steps := make([]plannedStep, 0, max(it.Grid.Steps, len(states))+len(h.stops))
	if it.onGrid {
		for n := 1; n < len(states); n++ {
			if states[n].T != states[n-1].T {
				steps = append(steps, plannedStep{t: states[n].T, inner: states[n].Inner, guide: n})
			}
		}
		return steps
	}

	stops, guide := h.stops, 1
	for t, next := it.T0, 1; t != it.T1; {
		for len(stops) > 0 && (h.same(t, stops[0].t) || it.Before(stops[0].t, t)) {
			stops = stops[1:]
		}
		for next < it.Grid.Steps && (h.same(t, it.Grid.Point(next)) || !it.Before(t, it.Grid.Point(next))) {
			next++
		}
		t = it.Grid.Point(next)
		if len(stops) > 0 && it.Before(stops[0].t, it.T1) && (h.same(t, stops[0].t) || it.Before(stops[0].t, t)) {
			t = stops[0].t
		}
		for it.Before(states[guide].T, t) {
			guide++
		}
		steps = append(steps, plannedStep{t: t, guide: guide})
	}
	return steps
}

// around returns the pilot's states before and after the jumps at t.
func (it *Iterated) around(t float64) (before, after *filter.State) {
	at := it.guide.Locate(t)
	return &it.guide.States()[at.State], &it.guide.States()[afterJumps(it.guide, at).State]
}

func afterJumps(p *smoother.Posterior, at smoother.Place) smoother.Place {
	for states := p.States(); at.State+1 < len(states) && states[at.State+1].T == at.T; {
		at.State++
	}
	return at
}

// originAt returns the start of the pilot's stretch that begins at t.
func (it *Iterated) originAt(t float64) *measure.Start {
	_, s := it.around(t)
	y := make([]float64, len(it.Y0))
	filter.Arguments(y, s.Mean(), it.Equation.Dim(), s.H)
	return &measure.Start{T: t, Y: y}
}

// confinement returns the times between which f may be called for the stretch
// that holds t. At a jump that is the stretch after it, or else the one before.
func (it *Iterated) confinement(t float64, after bool) (from, to float64) {
	from, to = it.T0, it.T1
	rounding := filter.SmallestStep(max(math.Abs(t), math.Abs(it.T0)))
	passed, _ := slices.BinarySearchFunc(it.breaks, t, func(b, t float64) int {
		if same := math.Abs(b-t) <= rounding; same && after || !same && it.Before(b, t) {
			return -1
		}
		return 1
	})
	if passed > 0 {
		from = math.Nextafter(it.breaks[passed-1], it.T1)
	}
	if passed < len(it.breaks) {
		to = math.Nextafter(it.breaks[passed], it.T0)
	}
	return from, to
}

// dataBatches returns the batches for a range of the stops.
func (h *helper) dataBatches(from, to int) ([]*law.Batch, error) {
	var conditions []measure.Condition
	for _, s := range h.stops[from:to] {
		conditions = append(conditions, *s.condition)
	}
	return law.Batches(conditions, h.filter.Layout(), &h.Tolerance)
}
