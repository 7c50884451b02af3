package driver

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/start"
	"github.com/probode/probode/smoother"
)

// Result is what a solve leaves, whether or not it reached the end.
type Result struct {
	defect.Fit
	Steps, Rejected int
	Reached         float64
	Worst           float64 // the largest estimated |error|/(1+|y|), on the steps not kept too
}

// Run solves the problem. It returns the part that was solved even with an error.
func Run(ctx context.Context, c *Config) (*Result, error) {
	m := &march{Config: c, filter: filter.New(c.Model), control: filter.Controller{Order: c.Prior.Derivatives()}}
	m.recorder = newRecorder(m.filter, c)
	err := m.start(ctx)
	for err == nil && m.now() != c.T1 {
		err = m.step(ctx)
	}
	if errors.Is(err, ErrStiff) {
		return nil, err
	}
	if last := m.finish(ctx); err == nil {
		err = last
	}

	r := &Result{Steps: m.steps, Rejected: m.rejected, Reached: m.now()}
	r.Posterior, r.Scale = smoother.NewPosterior(m.path, c.Prior), m.filter.Scale()
	if m.estimator != nil {
		r.Track, r.Worst = m.estimator.Track(), m.estimator.Worst()
	}
	return r, err
}

// A march is a solve in progress.
type march struct {
	*Config
	*recorder
	filter    *filter.Filter
	control   filter.Controller
	stiffness *stiffness

	next            filter.State
	length          float64 // of the next adaptive step
	reach           float64 // the longest step of a fixed grid that can be taken whole
	steps, rejected int
	attempts        int // at adaptive steps
}

func (m *march) now() float64 { return m.newest().T }

func (m *march) start(ctx context.Context) (err error) {
	s := m.newest()
	m.reach, err = start.Derivatives(ctx, s, start.Problem{
		Equation: m.Equation, Tolerance: m.Tolerance, Y0: m.Y0, T0: m.T0, T1: m.T1, Given: m.Derivatives,
	})
	if !m.Raw {
		m.estimate(m.Model)
	}
	if m.StiffCost > 0 {
		m.stiffness = &stiffness{Config: m.Config}
	}
	m.length = min(m.reach, m.control.FirstStep(s, &m.Tolerance))
	m.next = m.blank()
	return err
}

// step takes the next step of the grid, fixed or adaptive.
func (m *march) step(ctx context.Context) (err error) {
	if m.Grid.Steps > 0 {
		err = m.stepTo(ctx, m.Grid.Point(m.steps+1))
	} else {
		err = m.adapt(ctx, m.T1, 1)
	}
	if err != nil {
		return err
	}
	m.steps++
	if m.Progress != nil {
		m.Progress(m.now(), m.steps, m.rejected)
	}
	return nil
}

const (
	// A fixed step may be this many times longer than the one before and still be
	// taken whole.
	largestRatio = 30

	// A fixed step whose relative error is above grossError is crossed by steps
	// with the tolerance rescueTolerance.
	grossError, rescueTolerance = 1e-2, 1e-4
)

// stepTo takes one step of a fixed grid.
//
// Derivatives that were found on a much shorter scale, by the start of a stiff
// problem or by a very short step, are useless on this one. The step is then
// crossed by adaptive ones, at a tolerance so tight as to add no error.
func (m *march) stepTo(ctx context.Context, t float64) error {
	length, reach := math.Abs(t-m.now()), m.reach
	m.reach = math.Inf(1)
	if m.Diffusion == filter.AutoDiffusion { // the other kinds stay textbook
		m.reach = largestRatio * length
	}
	if length > reach {
		return m.cross(ctx, t, min(m.Tolerance.Rel, max(1e-11, math.Pow(0.01, float64(m.control.Order+1)))))
	}

	relativeError, err := m.propose(ctx, t)
	outside := errors.Is(err, fault.ErrNotFinite)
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
	return m.accept(ctx)
}

// cross reaches t by adaptive steps with the given relative tolerance.
func (m *march) cross(ctx context.Context, t, tolerance float64) (err error) {
	for err == nil && m.now() != t {
		err = m.adapt(ctx, t, m.Tolerance.Rel/tolerance)
	}
	return err
}

// adapt takes one step toward end, as long as the tolerance allows.
func (m *march) adapt(ctx context.Context, end, strictness float64) error {
	var outside error // why the last attempt left f's domain
	for {
		if m.attempts++; m.attempts > m.MaxSteps {
			return fmt.Errorf("%w: %d were tried by t=%g, the last of length %.3g; raise MaxSteps, loosen the tolerances, or look for a discontinuity there",
				fault.ErrMaxSteps, m.MaxSteps, m.now(), m.length)
		}
		t := m.aim(end)
		length := math.Abs(t - m.now())
		relativeError, err := m.propose(ctx, t)
		if outside = nil; errors.Is(err, fault.ErrNotFinite) {
			outside, relativeError = err, math.Inf(1)
		} else if err != nil {
			return err
		}

		accept, ratio := m.control.Judge(strictness * relativeError)
		m.length = ratio * length
		if accept {
			return m.accept(ctx)
		}
		m.rejected++
		switch {
		case m.length >= filter.SmallestStep(m.now()):
		case outside != nil:
			return fmt.Errorf("%w, and no shorter step from t=%g avoids it", outside, m.now())
		default:
			return fmt.Errorf("%w: it fell below %.3g at t=%.17g (component %d); the solution may blow up here, or the tolerance be too tight",
				fault.ErrStepTooSmall, length, m.now(), m.filter.WorstComponent())
		}
	}
}

// aim returns the end of the next adaptive step. The last two steps share what
// is left, since a sliver of a step would disturb the derivatives.
func (m *march) aim(end float64) float64 {
	now := m.now()
	length := max(min(m.length, m.MaxStep), filter.SmallestStep(now))
	switch left := math.Abs(end - now); {
	case left <= length*(1+1e-12):
		return end
	case left < 2*length:
		length = left / 2
	}
	return now + math.Copysign(length, end-now)
}

func (m *march) propose(ctx context.Context, t float64) (float64, error) {
	if err := ctx.Err(); err != nil {
		return 0, fmt.Errorf("diffeq: stopped at t=%g: %w", m.now(), err)
	}
	if int64(m.bytes()) > m.MaxMemory {
		return 0, fmt.Errorf("%w: those up to t=%g fill the limit MaxMemory of %.3g bytes; keep fewer with SaveAt",
			fault.ErrMaxSteps, m.now(), float64(m.MaxMemory))
	}
	return m.filter.Propose(&m.next, m.newest(), t)
}

func (m *march) accept(ctx context.Context) error {
	if err := m.filter.Accept(&m.next, m.newest()); err != nil {
		return err
	}
	if m.stiffness != nil && m.stiffness.binds(&m.next, m.filter.Stiffness()) {
		return ErrStiff
	}
	err := m.add(ctx, &m.next)
	m.next = m.blank()
	return err
}
