package driver

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/start"
	"github.com/probode/probode/measure"
)

// A stop is a time on which the steps must land.
type stop struct {
	t         float64
	condition *measure.Condition

	breaks bool // f is not smooth across it
	echo   bool // only because a delay carries an earlier break here
	action func(y []float64)
}

// sortStops puts the stops in order. At one time, what is observed is the state
// before a jump.
func (m *March) sortStops() {
	slices.SortStableFunc(m.stops, func(a, b stop) int {
		switch {
		case m.Before(a.t, b.t), a.t == b.t && b.breaks && !a.breaks:
			return -1
		case m.Before(b.t, a.t), a.t == b.t && a.breaks && !b.breaks:
			return 1
		}
		return 0
	})
}

// due reports whether the next stop is at the present time, but for rounding.
func (m *March) due() bool {
	return len(m.stops) > 0 && (m.same(m.Now(), m.stops[0].t) || m.Before(m.stops[0].t, m.Now()))
}

// depart makes the jumps that are due, and starts a new stretch if one begins here.
func (m *March) depart(ctx context.Context, limit float64) error {
	for m.due() {
		s := m.stops[0]
		if !s.breaks {
			if err := m.observeDue(ctx); err != nil {
				return err
			}
			continue
		}
		if err := m.settle(ctx); err != nil {
			return err
		}
		if s.action != nil && !m.started { // the state before the jump has a slope too
			if err := m.restart(ctx, m.T0); err != nil {
				return err
			}
		}
		m.stops, m.atBreak, m.stale = m.stops[1:], true, true
		if s.action != nil {
			if _, err := m.jump(ctx, nil, func(_ float64, y []float64) bool { s.action(y); return false }); err != nil {
				return err
			}
		}
		if !s.echo {
			m.Restart()
		}
	}
	if !m.stale {
		return nil
	}
	return m.restart(ctx, limit)
}

// Restart says that f has changed at the present time.
func (m *March) Restart() {
	m.stale, m.renewLaws = true, true
	if m.Delay != nil && m.started {
		m.addEchoes()
	}
}

// confine keeps the times that f is given inside the present stretch, and
// returns its end.
func (m *March) confine() (end float64) {
	outward := math.Copysign(math.Inf(1), m.newest().H)
	from, to, end := -outward, outward, m.T1
	if m.atBreak {
		from = m.nudge(m.Now(), outward)
	}
	for _, s := range m.stops {
		if s.breaks {
			end, to = s.t, m.nudge(s.t, -outward)
			break
		}
	}
	for _, e := range m.equations {
		e.Confine(from, to)
	}
	return end
}

// nudge moves t just far enough that it, and t less each lag, is on one side.
func (m *March) nudge(t, toward float64) float64 {
	if m.Delay == nil {
		return math.Nextafter(t, toward)
	}
	return t + math.Copysign(2*filter.SmallestStep(math.Abs(t)+slices.Max(m.Delay.Lags)), toward)
}

// restart finds the derivatives of a new stretch, calling f no further than limit.
func (m *March) restart(ctx context.Context, limit float64) error {
	if err := m.settle(ctx); err != nil {
		return err
	}
	if end := m.confine(); m.Before(end, limit) {
		limit = end
	}
	prev, next := m.newest(), &m.next
	filter.Arguments(m.y, prev.Mean(), prev.Layout().Dim(), prev.H)
	p := start.Problem{Y: m.y, T: prev.T, End: limit, Adjust: m.started, Cautious: m.Rescue}
	if next.H = prev.H; !m.started {
		next, p.Given = prev, m.Derivatives
	}
	reach, err := m.starter.Fill(ctx, next, &p)
	if err != nil {
		return err
	}
	if len(m.y) > manyComponents {
		m.starter.Release()
	}
	filter.Arguments(m.y, next.Mean(), next.Layout().Dim(), next.H)
	m.estimatorMoved(m.y)
	if m.started {
		if err := m.filter.Restart(next, prev); err != nil {
			return err
		}
		if err := m.add(ctx, next); err != nil {
			return err
		}
	}

	m.control = m.filter.NewController()
	m.reach, m.length = reach, min(reach, m.control.FirstStep(m.newest(), &m.Tolerance))
	if math.IsInf(m.length, 0) && math.IsInf(m.MaxStep, 0) {
		m.length = math.Abs(m.newest().H)
	}
	m.started, m.stale, m.watch.restarted = true, false, true
	if !m.renewLaws {
		return nil
	}
	return m.bindLaws(m.Now(), m.y)
}

// manyComponents is the size from which the start's workspace is not kept.
const manyComponents = 10_000
