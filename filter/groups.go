package filter

import (
	"context"

	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/linalg"
)

// fewestShared is how many groups are worth waking other goroutines for.
const fewestShared = 1024

// A worker takes groups through a step: in lanes, and those left over singly.
type worker struct{ wide, single covariance }

func newWorker(s *shape) (w worker) {
	w.single.init(s, 1)
	if lanes := linalg.LanesFor(s.Groups); lanes > 1 && len(s.priors) == 1 {
		w.wide.init(s, lanes)
	}
	return w
}

// takeGroups takes the factors and the means of a range of groups through a step.
func (f *Filter) takeGroups(w *worker, next, prev *State, from, to int) {
	for c, m := &w.wide, &f.measurement; from < to; from += int(c.lanes) {
		if c.lanes == 0 || from+int(c.lanes) > to {
			c = &w.single
		}
		h := c.slopeOf(m, from)
		c.predict(next, prev, from, f.transitionOf(from))
		c.condition(h, m.noise)
		c.update(next, from, h, m.residual)
	}
}

func (f *Filter) transitionOf(group int) *transition {
	return &f.transitions[min(group, len(f.transitions)-1)]
}

// iterateGroups is takeGroups for IteratedEK0, which calls f between the phases.
func (f *Filter) iterateGroups(next, prev *State) error {
	c, m := &f.single, &f.measurement
	for group := range f.shape.Groups {
		c.predict(next, prev, group, f.transitionOf(group))
		c.condition(c.slopeOf(m, group), m.noise)
	}
	if err := m.iterate(next, c, f.calibration.weights); err != nil {
		return err
	}
	for group := range f.shape.Groups {
		c.bind(next, group)
		c.update(next, group, c.slopeOf(m, group), m.residual)
	}
	return nil
}

// shareGroups is takeGroups for all of them, on all the workers.
func (f *Filter) shareGroups(next, prev *State) {
	for len(f.helpers) < f.model.Workers {
		f.helpers = append(f.helpers, newWorker(f.shape))
	}
	// A run is a multiple of the lanes, so that the result does not depend on the workers.
	const run = fewestShared / 4
	_ = crew.Do(context.Background(), f.model.Workers, (f.shape.Groups+run-1)/run, func(worker, k int) error { // no task fails
		f.takeGroups(&f.helpers[worker], next, prev, k*run, min((k+1)*run, f.shape.Groups))
		return nil
	})
}
