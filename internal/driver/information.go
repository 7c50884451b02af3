package driver

import (
	"context"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/law"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// information is what a march knows besides the equation.
type information struct {
	lasting   []measure.Operator // those with conditions for every grid point
	origin    measure.Start      // from which those were taken
	batches   []*law.Batch
	renewLaws bool
	stretches []stretch
}

// A stretch is the conditions that are in force after a time.
type stretch struct {
	from       float64
	conditions *law.Stretch
}

// takeOperators makes stops of the conditions that hold once.
func (m *March) takeOperators() error {
	for _, operator := range m.Operators {
		conditions, err := operator.Conditions(measure.Start{T: m.T0, Y: slices.Clone(m.Y0), Equation: m.Equation})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(conditions, func(c measure.Condition) bool { return !c.Once }) {
			m.lasting = append(m.lasting, operator)
		}
		if m.Resumed {
			conditions = slices.DeleteFunc(conditions, func(c measure.Condition) bool { return m.Before(c.T, m.T0) })
		}
		if err := m.schedule(conditions); err != nil {
			return err
		}
	}
	return m.bindLaws(m.T0, m.Y0)
}

func (m *March) schedule(conditions []measure.Condition) error {
	for _, c := range conditions {
		if c.Once && !m.same(m.Now(), c.T) && !m.same(c.T, m.T1) && !(m.Before(m.Now(), c.T) && m.Before(c.T, m.T1)) {
			return fault.Invalid("there are data at t=%g, outside the span from %g to %g", c.T, m.Now(), m.T1)
		}
	}
	for i := range conditions {
		if c := &conditions[i]; c.Once {
			m.stops = append(m.stops, stop{t: c.T, condition: c})
		}
	}
	return nil
}

// Schedule adds the conditions of an operator that holds at given times only. It
// returns the last of those, and applies what is due now.
func (m *March) Schedule(ctx context.Context, operator measure.Operator) (last float64, err error) {
	s := m.newest()
	filter.Arguments(m.y, s.Mean(), s.Layout().Dim(), s.H)
	conditions, err := operator.Conditions(measure.Start{T: s.T, Y: m.y, Equation: m.Equation})
	if err == nil {
		err = m.schedule(conditions)
	}
	if last = s.T; err != nil {
		return last, err
	}
	for _, c := range conditions {
		if m.Before(last, c.T) && !m.same(last, c.T) {
			last = c.T
		}
	}
	m.sortStops()
	m.Measured = true
	return last, m.observeDue(ctx)
}

// bindLaws takes the lasting conditions anew, from the given start.
func (m *March) bindLaws(t float64, y []float64) (err error) {
	if m.renewLaws = false; len(m.lasting) == 0 {
		return nil
	}
	m.origin = measure.Start{T: t, Y: slices.Clone(y), Equation: m.Equation}
	var all law.Stretch
	for _, operator := range m.lasting {
		conditions, err := operator.Conditions(measure.Start{T: t, Y: slices.Clone(y), Equation: m.Equation})
		if err != nil {
			return err
		}
		all = append(all, slices.DeleteFunc(conditions, func(c measure.Condition) bool { return c.Once })...)
	}
	if !m.KeepNothing {
		m.stretches = append(m.stretches, stretch{t, &all})
	}
	m.batches, err = law.Batches(all, m.filter.Layout(), &m.Tolerance)
	return err
}

// stretchOf returns a function that gives the conditions in force at each state
// of the posterior in turn. There are none in the course of a restart.
func (m *March) stretchOf(p *smoother.Posterior) func(state int) *law.Stretch {
	stretches := m.stretches
	return func(state int) *law.Stretch {
		s := &p.States()[state]
		for len(stretches) > 1 && m.Before(stretches[1].from, s.T) {
			stretches = stretches[1:]
		}
		if s.Restarted || s.T == m.T0 {
			return nil
		}
		return stretches[0].conditions
	}
}

// arrive applies the conditions that hold where a step has ended.
func (m *March) arrive(ctx context.Context) error {
	if err := m.observeDue(ctx); err != nil {
		return err
	}
	return m.observe(ctx, m.batches)
}

func (m *March) observeDue(ctx context.Context) error {
	var conditions []measure.Condition
	for ; m.due() && !m.stops[0].breaks; m.stops = m.stops[1:] {
		if c := m.stops[0].condition; c != nil {
			conditions = append(conditions, *c)
		}
	}
	if conditions == nil || !m.started { // an exact start has nothing to learn
		return nil
	}
	batches, err := law.Batches(conditions, m.filter.Layout(), &m.Tolerance)
	if err != nil {
		return err
	}
	return m.observe(ctx, batches)
}

func (m *March) observe(ctx context.Context, batches []*law.Batch) error {
	for _, batch := range batches {
		if err := batch.Apply(m.filter, &m.next, m.newest()); err != nil {
			return err
		}
		if m.past != nil {
			m.past.Revise(m.newest(), &m.next)
		}
		if err := m.add(ctx, &m.next); err != nil {
			return err
		}
	}
	return nil
}
