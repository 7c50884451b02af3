package driver

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/start"
)

const (
	// A fixed step may be this many times longer than the one before and still be
	// taken whole.
	largestRatio = 30

	// Under model noise, an event stands in for a point of the grid if it leaves only
	// this share of the step. The noise of so short a step would swamp the derivatives.
	sliver = 1e-5

	// A fixed step whose relative error is above grossError is crossed by steps
	// with the tolerance rescueTolerance.
	grossError, rescueTolerance = 1e-2, 1e-4
)

// stepOnGrid steps to the next point of a fixed grid, or to limit if that comes
// first. A point that differs from limit by rounding alone is limit.
func (m *March) stepOnGrid(ctx context.Context, limit float64) error {
	now, t := m.Now(), m.Grid.Point(m.passed+1)
	for m.passed < m.Grid.Steps-1 && (!m.Before(now, t) || m.same(now, t) || m.eventStandsFor(t)) {
		m.passed++
		t = m.Grid.Point(m.passed + 1)
	}
	if m.Before(t, limit) && !m.same(t, limit) {
		limit = t
	}
	return m.stepTo(ctx, limit)
}

func (m *March) eventStandsFor(t float64) bool {
	last := len(m.Crossings) - 1
	return m.Noise != nil && last >= 0 && m.Crossings[last].T == m.Now() && math.Abs(t-m.Now()) < sliver*math.Abs(t-m.Grid.Point(m.passed))
}

// same reports whether two times differ by rounding alone, as 3×0.1 and 0.3 do.
func (m *March) same(a, b float64) bool {
	return math.Abs(a-b) <= filter.SmallestStep(linalg.Larger(math.Abs(a), math.Abs(m.T0)))
}

// stepTo takes one fixed step.
//
// Derivatives that were found on a much shorter scale, by the start of a stiff
// problem or by a very short step, are useless on this one. The step is then
// crossed by adaptive ones, at a tolerance so tight as to add no error.
func (m *March) stepTo(ctx context.Context, t float64) error {
	length, reach := math.Abs(t-m.Now()), m.reach
	m.reach = math.Inf(1)
	if m.Diffusion == filter.AutoDiffusion { // the other kinds stay textbook
		m.reach = largestRatio * length
	}
	if length > reach {
		return m.cross(ctx, t, min(m.Tolerance.Rel, max(1e-11, math.Pow(0.01, float64(m.control.Order+1)))))
	}

	if length > start.CautiousReach*math.Abs(m.newest().H) && !m.Rescue && m.control.Order == 2 {
		m.filter.Share(filter.Evenly) // it steps over a transient, as the published method does
	}
	relativeError, err := m.propose(ctx, t)
	outside := err != nil && errors.Is(err, fault.ErrNotFinite)
	switch {
	case m.Rescue && (outside || err == nil && !(relativeError*m.Tolerance.Rel < grossError)):
		m.length = min(m.length, length/2)
		return m.cross(ctx, t, rescueTolerance)
	case outside:
		return fmt.Errorf("%w; shorten the fixed step, or let the solver choose it", err)
	case err != nil:
		return err
	}
	m.length = length
	return m.accept(ctx, false)
}

// cross reaches t, or an event before it, by adaptive steps with the given
// relative tolerance.
func (m *March) cross(ctx context.Context, t, tolerance float64) (err error) {
	for err == nil && m.Now() != t && !m.stale && !m.stopped {
		err = m.adapt(ctx, t, m.Tolerance.Rel/tolerance, true)
	}
	return err
}

// adapt takes one step toward end, as long as the tolerance allows. If it is
// inner, it is not reported unless it gets there.
func (m *March) adapt(ctx context.Context, end, strictness float64, inner bool) error {
	for retried := false; ; retried = true {
		if err := m.countAttempt(); err != nil {
			return err
		}
		t := m.aim(end)
		length := math.Abs(t - m.Now())
		relativeError, outside := m.propose(ctx, t)
		if outside != nil {
			if !errors.Is(outside, fault.ErrNotFinite) || math.IsInf(t, 0) {
				return outside
			}
			relativeError = math.Inf(1)
		}

		accept, ratio := m.control.Judge(strictness * relativeError)
		m.length = ratio * length
		if accept {
			if retried && m.mayReview() && len(m.roughSpots) < mostRoughSpots {
				m.roughSpots = append(m.roughSpots, t)
			}
			return m.accept(ctx, inner && t != end)
		}
		m.Rejected++
		switch {
		case outside == nil && (m.stalled() || m.length < collapsed*filter.SmallestStep(m.Now()) && m.mayRecover()):
			if err := m.restart(ctx, end); err != nil {
				return err
			}
		case m.length >= filter.SmallestStep(m.Now()):
		case outside != nil:
			return fmt.Errorf("%w, and no shorter step from t=%g avoids it", outside, m.Now())
		default:
			return fmt.Errorf("%w: it fell below %.3g at t=%.17g (component %d); the solution may blow up here, or the tolerance be too tight",
				fault.ErrStepTooSmall, length, m.Now(), m.filter.WorstComponent())
		}
	}
}

// A step has collapsed when it is only this many times the smallest.
const collapsed = 30

// mayRecover reports whether to find the derivatives anew. After a kink at a tight
// tolerance they can ring so hard that no step passes. A few tries in one place
// tell that from a singularity.
func (m *March) mayRecover() bool {
	if math.Abs(m.Now()-m.recoveredAt) > 1e6*filter.SmallestStep(m.Now()) {
		m.recoveries = 0
	}
	m.recoveredAt = m.Now()
	m.recoveries++
	return m.recoveries <= 8
}

// stalled reports whether a great many rejections have come with next to no
// progress. Where a component switches on from zero, the update can keep blaming
// another for its residual, and so pin that one in place until a new start.
func (m *March) stalled() bool {
	if m.Rejected%200 != 0 {
		return false
	}
	progress := math.Abs(m.Now() - m.checkedAt)
	m.checkedAt = m.Now()
	return progress < 1e-3*math.Abs(m.Now()-m.T0)
}

func (m *March) countAttempt() error {
	if m.attempts++; m.attempts <= m.MaxSteps {
		return nil
	}
	return fmt.Errorf("%w: %d were tried by t=%g, the last of length %.3g; raise MaxSteps, loosen the tolerances, or look for a discontinuity there",
		fault.ErrMaxSteps, m.MaxSteps, m.Now(), m.length)
}

// aim returns the end of the next adaptive step. The last two steps share what
// is left, since a sliver of a step would disturb the derivatives.
func (m *March) aim(end float64) float64 {
	now := m.Now()
	length := linalg.Larger(min(m.length, m.MaxStep), filter.SmallestStep(now))
	switch left := math.Abs(end - now); {
	case left <= length*(1+1e-12):
		return end
	case left < 2*length:
		length = left / 2
	}
	return now + math.Copysign(length, end-now)
}

// propose begins the step to t, and returns its local error.
func (m *March) propose(ctx context.Context, t float64) (float64, error) {
	switch {
	case ctx.Err() != nil:
		return 0, fmt.Errorf("diffeq: stopped at t=%g: %w", m.Now(), ctx.Err())
	case int64(m.bytes()) > m.MaxMemory:
		return 0, fmt.Errorf("%w: those up to t=%g fill the limit MaxMemory of %.3g bytes; keep fewer with SaveAt",
			fault.ErrMaxSteps, m.Now(), float64(m.MaxMemory))
	case math.IsInf(t, 0):
		return 0, fmt.Errorf("%w: time itself overflowed after t=%g", fault.ErrNotFinite, m.Now())
	}
	return m.filter.Propose(&m.next, m.newest(), t)
}

// accept completes the proposed step, or the part of it up to an event.
func (m *March) accept(ctx context.Context, inner bool) error {
	if err := m.filter.Accept(&m.next, m.newest()); err != nil {
		return err
	}
	if m.StiffCost > 0 && m.stiffness.binds(&m.next, m.filter.Stiffness()) {
		if m.mayBeginAgain() {
			m.Lessons.Stiffness++
			return ErrBeginAgain
		}
		m.StiffCost = 0
	}
	if len(m.Events) > 0 {
		return m.acceptWithEvents(ctx, inner)
	}
	if err := m.commit(ctx, inner); err != nil {
		return err
	}
	return m.arrive(ctx)
}

func (m *March) commit(ctx context.Context, inner bool) error {
	m.next.Inner, m.next.Gentle, m.atBreak = inner, m.estimator != nil && m.filter.Gentle(), false
	m.filter.Commit(&m.next)
	if m.past != nil {
		m.past.AddMean(m.newest(), &m.next)
	}
	return m.add(ctx, &m.next)
}
