package driver

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/start"
	"github.com/probode/probode/measure"
)

// March is a solve in progress.
type March struct {
	Config
	*recorder
	progress
	information

	Crossings []Crossing

	filter     *filter.Filter
	starter    *start.Starter
	equations  []*measure.Equation // the filter's, and the estimator's if it has its own
	past       *defect.Past        // the filter's, for a delay equation
	watch      watch
	stiffness  stiffness
	next       filter.State
	firstSlope []float64 // f at the start, once an action is about to run
	y          []float64 // scratch for the state
}

// progress is where a march stands, apart from its state.
type progress struct {
	Steps, Rejected int

	control  filter.Controller
	length   float64 // of the next adaptive step
	reach    float64 // the longest step of a fixed grid that can be taken whole
	attempts int     // at adaptive steps, in this call
	passed   int     // points of a fixed grid
	stops    []stop  // those ahead

	recoveries  int // from a collapse of the step, near the time recoveredAt
	recoveredAt float64
	checkedAt   float64   // for a stall
	roughSpots  []float64 // where steps ended that had first been rejected

	started bool // whether the first state has had its derivatives
	stale   bool // whether the derivatives must be found anew
	atBreak bool // whether f is discontinuous just here
	stopped bool
}

// NewMarch returns a march that stands at the start. It does not call f.
func NewMarch(c *Config) (*March, error) {
	m := &March{Config: *c, y: slices.Clone(c.Y0)}
	m.Lessons = cmp.Or(c.Lessons, &Lessons{})
	m.stale, m.stiffness.Config = true, &m.Config
	definition := c.Equation.Definition()
	m.Equation = m.newEquation(definition, m.filteredPast)
	m.filter, m.starter = filter.New(m.Model), start.New(&m.Model)
	m.control = m.filter.NewController()

	if c.Grid.Steps > 0 {
		m.filter.Share(filter.ByTolerance)
	}

	corrected := m.Model
	if c.Delay != nil && !c.Raw {
		corrected.Equation = m.newEquation(definition, func(y []float64, t float64) { m.estimator.Corrected(y, t) })
	}
	m.recorder = newRecorder(m.filter, c, &corrected)
	m.next = m.blank()
	first := m.newest()
	first.T, first.H, first.Unit = c.T0, 1, 1
	if c.T1 < c.T0 {
		first.H = -1
	}
	first.SetArguments(c.Y0)

	m.watch = newWatch(c, m.filter.Layout())
	for _, jump := range c.Jumps {
		m.stops = append(m.stops, stop{t: jump.T, breaks: true, action: jump.Action})
	}
	for _, t := range m.Lessons.Waypoints {
		m.stops = append(m.stops, stop{t: t})
	}
	if err := m.takeOperators(); err != nil {
		return nil, err
	}
	m.stops = slices.DeleteFunc(m.stops, func(s stop) bool { return c.Before(s.t, c.T0) && !m.same(c.T0, s.t) })
	m.sortStops()
	if c.Delay != nil {
		m.beginDelay()
	}
	return m, nil
}

// Now returns the time reached.
func (m *March) Now() float64 { return m.newest().T }

// Done reports whether the end is reached, or an event has stopped the march.
func (m *March) Done() bool { return m.stopped || m.Now() == m.T1 }

// Evaluations returns how often f has been called.
func (m *March) Evaluations() (count int) {
	for _, e := range m.equations {
		count += e.Evaluations()
	}
	return count
}

// Step takes the next step of the grid, fixed or adaptive, but not beyond limit.
func (m *March) Step(ctx context.Context, limit float64) (err error) {
	if err := m.depart(ctx, limit); err != nil {
		return err
	}
	if len(m.stops) > 0 && m.Before(m.stops[0].t, limit) {
		limit = m.stops[0].t
	}
	if m.Grid.Steps > 0 {
		err = m.stepOnGrid(ctx, limit)
	} else {
		err = m.adapt(ctx, limit, 1, false)
	}
	if err != nil {
		return err
	}
	m.Steps++
	if m.Progress != nil {
		m.Progress(m.Now())
	}
	if m.Done() {
		return m.review(ctx)
	}
	return nil
}

// Open begins a call from a host that steps by hand, whose f may have changed.
func (m *March) Open() {
	m.attempts, m.Crossings = 0, m.Crossings[:0]
	if m.estimator != nil {
		m.estimator.Break()
	}
}

// Close ends such a call.
func (m *March) Close(ctx context.Context) error { return m.settle(ctx) }

// State writes the filtered state of a march that is closed.
func (m *March) State(mean, stdDev []float64) {
	s := m.newest()
	filter.Arguments(mean, s.Mean(), s.Layout().Dim(), s.H)
	if m.estimator != nil {
		if m.estimator.StdDev(stdDev); !m.Measured {
			return
		}
	} else {
		clear(stdDev)
	}
	s.StdDev(m.y)
	scale := m.filter.Scale()
	for i, deviation := range m.y {
		stdDev[i] = math.Hypot(stdDev[i], deviation*s.Unit*scale[i%len(scale)])
	}
}

// Resume makes m, a new march of the same problem, go on where a closed one is.
// If their layouts differ, only each component's own uncertainty carries over.
func (m *March) Resume(other *March) error {
	own := m.control
	m.progress, m.Crossings = other.progress, slices.Clone(other.Crossings)
	m.stops, m.control.Order, m.control.Steady = slices.Clone(other.stops), own.Order, own.Steady
	m.watch.resume(&other.watch)
	if m.estimator != nil {
		m.estimator.Resume(other.estimator)
	}
	if m.past != nil {
		m.past.CopyFrom(other.past)
		if m.estimator != nil {
			m.estimator.Past.CopyFrom(other.estimator.Past)
		}
	}
	m.confine()

	s, from := m.newest(), other.newest()
	if *s.Layout() == *from.Layout() && m.Linearization == other.Linearization {
		s.CopyFrom(from)
		m.filter.Resume(other.filter)
		m.stiffness = other.stiffness
		m.stiffness.Config = &m.Config
	} else {
		s.T, s.H, m.stale = from.T, from.H, true
		copy(s.Mean(), from.Mean())
		if s.Layout().Copies == 1 {
			from.StdDev(m.y)
			linalg.ScaleTo(m.y, from.Unit*other.filter.Scale()[0], m.y)
			s.SetStdDev(m.y)
		}
	}
	return m.bindLaws(other.origin.T, other.origin.Y)
}
