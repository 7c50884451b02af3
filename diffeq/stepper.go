package diffeq

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
)

// Stepper solves a problem a piece at a time, inside a host's own loop. It is
// the loop that [Solve] runs, with the inference of filter.EKF. Its memory is
// constant.
//
// No function of the problem is asked about a time before a call began, so the
// host may change their inputs between calls. A Stepper is not safe for
// concurrent use, but separate ones share nothing.
type Stepper struct {
	settings Settings
	config   driver.Config
	march    *driver.March
	earlier  Stats // of the marches before this one
}

// NewStepper returns a stepper that stands at T0. T1 may be infinite. A nil s
// means the defaults. F is not called yet.
func NewStepper(p Problem, s *Settings) (*Stepper, error) {
	stepper := &Stepper{settings: *cmp.Or(s, &Settings{})}
	s = &stepper.settings
	if s.GlobalTol != 0 || s.SaveAt != nil || s.Inference != nil && s.Inference.Smooths() {
		return nil, fault.Invalid("a Stepper keeps no past, which GlobalTol, SaveAt and a smoothing Inference need")
	}
	stepper.config.KeepNothing = true
	if err := s.configure(&stepper.config, p); err != nil {
		return nil, err
	}
	if err := stepper.renew(nil); err != nil {
		return nil, err
	}
	return stepper, nil
}

// renew makes a march for the present configuration, and has it go on from another.
func (s *Stepper) renew(from *driver.March) error {
	march, err := s.settings.newMarch(&s.config)
	if err == nil && from != nil {
		err = march.Resume(from)
		march.Measured = from.Measured
	}
	if err != nil {
		return err
	}
	if s.march != nil {
		s.earlier.FuncEvals += s.march.Evaluations()
	}
	s.march, march.Progress = march, s.settings.reporter(&s.config, s.Stats)
	return nil
}

// Step takes one step, which ends early at a jump, at an event's action or at T1.
func (s *Stepper) Step() error {
	if s.Done() {
		return fault.Invalid("the Stepper is done, at t=%g", s.march.Now())
	}
	s.march.Open()
	err := s.step(context.Background(), s.config.T1)
	return cmp.Or(err, s.march.Close(context.Background()))
}

func (s *Stepper) step(ctx context.Context, limit float64) error {
	err := s.march.Step(ctx, limit)
	if err == nil || !errors.Is(err, driver.ErrBeginAgain) {
		return err
	}
	if err := s.march.Close(ctx); err != nil {
		return err
	}
	if s.config.Delay != nil { // the past is stored at the old order
		s.settings.Prior = s.config.Prior
	}
	if err := s.renew(s.march); err != nil {
		return err
	}
	return s.march.Step(ctx, limit)
}

// AdvanceTo steps to exactly t, unless an event stops it before. It calls F
// only between the present time and t.
func (s *Stepper) AdvanceTo(ctx context.Context, t float64) error {
	s.march.Open()
	return cmp.Or(s.advance(ctx, t), s.march.Close(ctx))
}

func (s *Stepper) advance(ctx context.Context, t float64) (err error) {
	now := s.march.Now()
	inside, ok := span{now, s.config.T1}.clamp(t)
	if !ok || !finite(t) {
		return fault.Invalid("t=%g is not between the present time, %g, and T1, %g", t, now, s.config.T1)
	}
	for err == nil && !s.Done() && s.march.Now() != inside {
		err = s.step(ctx, inside)
	}
	return err
}

// Done reports whether T1 is reached, or an event has stopped the solve.
func (s *Stepper) Done() bool { return s.march.Done() }

// Point returns the posterior at the present time: after an event's action, but
// before a jump that is due.
func (s *Stepper) Point() Point {
	var p Point
	s.Read(&p)
	return p
}

// Read is Point into p, whose slices it uses again if they are long enough.
func (s *Stepper) Read(p *Point) {
	n := len(s.config.Y0)
	p.T, p.Mean, p.StdDev = s.march.Now(), slices.Grow(p.Mean[:0], n)[:n], slices.Grow(p.StdDev[:0], n)[:n]
	s.march.State(p.Mean, p.StdDev)
}

// Crossings returns those of the last call that stepped.
func (s *Stepper) Crossings() []Crossing { return crossings(s.march.Crossings) }

// Stats returns the work since the start, or since the last Reset.
func (s *Stepper) Stats() Stats {
	return Stats{s.march.Steps, s.march.Rejected, s.earlier.FuncEvals + s.march.Evaluations(), 1}
}

// Restart says that F's inputs have changed. The state and its uncertainty stay,
// and the next step finds the derivatives anew.
func (s *Stepper) Restart() { s.march.Restart() }

// Reset starts again, as if the problem had T0 = t and Y0 = y. Jumps and data
// before t are dropped.
func (s *Stepper) Reset(t float64, y []float64) error {
	c := s.config
	if err := checkVector("y", y, len(c.Y0)); err != nil {
		return err
	}
	if !finite(t) || c.Before(c.T1, t) {
		return fault.Invalid("t=%g is beyond T1, %g", t, c.T1)
	}
	c.Y0, c.T0, c.Derivatives, c.Resumed = slices.Clone(y), t, nil, true
	if s.settings.Step > 0 {
		c.Grid = driver.UniformGrid(t, c.T1, s.settings.Step)
	}
	fresh := Stepper{settings: s.settings, config: c}
	if err := fresh.renew(nil); err != nil {
		return err
	}
	*s = fresh
	s.march.Progress = s.settings.reporter(&s.config, s.Stats)
	return nil
}

// Observe conditions the state on measurements. Their times are the present, or
// later ones, to which it advances. For them to count, the equation needs noise:
// see measure.ODE.
func (s *Stepper) Observe(d measure.Data) error {
	if !s.config.Observed && s.config.Layout().Block != s.config.Equation.Dim() {
		config := s.config
		s.config.Observed = true
		if err := s.renew(s.march); err != nil {
			s.config = config
			return err
		}
	}
	ctx := context.Background()
	s.march.Open()
	last, err := s.march.Schedule(ctx, d)
	if err == nil {
		err = s.advance(ctx, max(min(s.config.T0, s.config.T1), min(max(s.config.T0, s.config.T1), last)))
	}
	return cmp.Or(err, s.march.Close(ctx))
}

// Clone returns a stepper that goes on from the same point by itself, as for a
// rollback. The two share the problem's functions.
func (s *Stepper) Clone() *Stepper {
	clone, lessons := *s, *s.config.Lessons
	clone.config.Lessons = &lessons
	if err := clone.renew(s.march); err != nil {
		panic("diffeq: an Operator refused a start that it had accepted before: " + err.Error())
	}
	return &clone
}
