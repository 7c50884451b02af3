package driver

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// A surface is where an event's function is zero, near one crossing.
type surface struct {
	march    *March
	event    *Event
	t, g     float64
	y, slope []float64
	rate     float64 // of the function along the solution
	miss     float64 // the time from t to the function's zero
}

// surfaceAt returns that of an event at a time on the step last scanned.
func (m *March) surfaceAt(index int, t float64) *surface {
	w, n := &m.watch, len(m.y)
	s := &surface{march: m, event: &m.Events[index], t: t, y: make([]float64, n), slope: make([]float64, n)}
	w.interpolant.State(s.y, &w.span, 0, t)
	w.interpolant.State(s.slope, &w.span, 1, t)
	w.index = index
	s.g = w.at(t).g

	// The difference is taken toward the farther end of the step.
	step := math.Copysign(min(max(1e-3*math.Abs(w.span.H), 1e3*filter.SmallestStep(t)), math.Abs(w.span.H)/2), w.span.T0+w.span.T1-2*t)
	other := w.at(t + step)
	if s.rate = (other.g - s.g) / (other.t - t); s.rate == 0 || math.IsNaN(s.rate) {
		s.rate = math.Inf(1) // nothing can be said of how the time would move
	}
	s.miss = -s.g / s.rate
	return s
}

// delay returns how much later the crossing comes if the state deviates by v.
func (s *surface) delay(v []float64) float64 {
	step, probe := s.march.probeStep(s.y, v), s.march.watch.y
	if step == 0 {
		return 0
	}
	linalg.ScaleAndAdd(probe, step, v, s.y)
	if delay := (s.g - s.event.G(s.t, probe)) / step / s.rate; !math.IsNaN(delay) {
		return delay
	}
	return 0
}

// stdDev returns that of the crossing's time, on the last step of a settled march.
func (s *surface) stdDev() float64 {
	m := s.march
	parts := []float64{filter.SmallestStep(s.t) / 4}
	if m.estimator != nil {
		signed, typical := make([]float64, len(s.y)), make([]float64, len(s.y))
		m.estimator.At(signed, typical, s.y, s.t)
		for i, e := range signed {
			typical[i] = math.Copysign(typical[i], e)
		}
		parts = append(parts, (s.delay(signed)+s.miss)/math.Sqrt2, s.delay(typical)/math.Sqrt2)
	}
	if m.estimator == nil || m.Measured {
		for _, v := range m.newest().Deviations() {
			parts = append(parts, s.delay(v)*m.newest().Unit*m.filter.Scale()[0])
		}
	}
	return linalg.Norm(parts)
}

// acceptWithEvents commits the accepted step, cut short at the first crossing
// that has an action, and then records the crossings and acts on them.
func (m *March) acceptWithEvents(ctx context.Context, inner bool) error {
	crossings, err := m.watch.scan(m.newest(), &m.next)
	if err != nil {
		return err
	}
	acts := func(c Crossing) bool { return m.Events[c.Index].Action != nil }
	if first := slices.IndexFunc(crossings, acts); first >= 0 {
		if crossings, err = m.land(ctx, crossings[first]); err != nil {
			return err
		}
		inner = false
	}
	m.watch.commit()
	if err := m.commit(ctx, inner); err != nil {
		return err
	}
	if len(crossings) > 0 {
		if err := m.settle(ctx); err != nil {
			return err
		}
	}
	surfaces := make([]*surface, len(crossings))
	for i := range crossings {
		c := &crossings[i]
		if acts(*c) {
			c.T = m.Now()
		}
		surfaces[i] = m.surfaceAt(c.Index, c.T)
		c.TStdDev = surfaces[i].stdDev()
	}
	if err := m.arrive(ctx); err != nil {
		return err
	}

	for i, c := range crossings {
		if m.Crossings = append(m.Crossings, c); acts(c) && !m.stopped {
			if err := m.act(ctx, c, surfaces[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// polishes is how often the time of an action is corrected. Each step that is
// taken to it gives a slightly different solution, with its own crossing.
const polishes = 3

// land takes the accepted step again, so that it ends on a crossing. It returns
// the crossings of the new step.
func (m *March) land(ctx context.Context, first Crossing) ([]Crossing, error) {
	prev, end, t := m.newest(), m.next.T, first.T
	for range polishes {
		if earliest := prev.T + math.Copysign(filter.SmallestStep(prev.T), prev.H); m.Before(t, earliest) {
			t = earliest
		}
		if !m.Before(t, end) {
			t = end
		}
		if t == m.next.T {
			break
		}
		if _, err := m.propose(ctx, t); err != nil {
			return nil, err
		}
		if err := m.filter.Accept(&m.next, prev); err != nil {
			return nil, err
		}
		m.watch.interpolant.Join(&m.watch.span, prev, &m.next, prev.Mean(), m.next.Mean())
		if miss := m.surfaceAt(first.Index, t).miss; math.Abs(miss) < math.Abs(m.next.H)/4 {
			t += miss
		}
	}
	crossings, err := m.watch.scan(prev, &m.next)
	first.T = m.next.T
	return append(slices.DeleteFunc(crossings, func(c Crossing) bool { return c.Index == first.Index }), first), err
}

// act applies the action of a crossing at the present time.
func (m *March) act(ctx context.Context, c Crossing, s *surface) (err error) {
	if err := m.settle(ctx); err != nil {
		return err
	}
	filter.Arguments(m.y, m.newest().Mean(), m.newest().Layout().Dim(), m.newest().H)
	rounding := math.Abs(s.delay(m.y)) * 64 * linalg.Epsilon // well above what an operator may shake the state by
	g := s.event.G(c.T, m.y)
	s.miss = -g / s.rate // anew, since operators move the state after it has landed
	deadBand := 2*math.Abs(g) + min(math.Abs(s.rate), math.MaxFloat64)*rounding
	if m.stopped, err = m.jump(ctx, s, s.event.Action); err != nil || m.stopped {
		return err
	}
	m.Restart()
	tracker := &m.watch.trackers[c.Index]
	tracker.deadBand = deadBand
	if tracker.pilesUp(c.T, math.Abs(c.T-m.T0)) {
		m.stopped = true
		return fmt.Errorf("%w: the crossings of event %d pile up at t=%.10g, the last only %.3g after the one before; the model needs a rule for coming to rest",
			fault.ErrStepTooSmall, c.Index, c.T, tracker.intervals[0])
	}
	return m.countAttempt()
}

// pilesUp takes the time of an action, and reports whether those come ever
// faster, so that soon one would be too brief to be seen.
func (k *tracker) pilesUp(t, elapsed float64) bool {
	k.intervals, k.lastAction = [3]float64{math.Abs(t - k.lastAction), k.intervals[0], k.intervals[1]}, t
	if k.chatter++; k.intervals[0] > 1e-9*elapsed+100*filter.SmallestStep(t) {
		k.chatter = 0
	}
	ratio, before := k.intervals[0]/k.intervals[1], k.intervals[1]/k.intervals[2]
	geometric := ratio < 1 && before < 1 && ratio < 3*before && before < 3*ratio
	return k.chatter > 10 || geometric && ratio*k.intervals[0] < 1e-7*elapsed
}
