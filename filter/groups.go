package filter

import (
	"context"

	"github.com/probode/probode/internal/crew"
)

const (
	// Groups go through each phase of a step so many at a time. One alone is a
	// chain of divisions and roots; the processor overlaps those of neighbours.
	batch = 16

	// fewestShared is how many groups are worth waking other goroutines for.
	fewestShared = 1024
)

// takeGroups takes the factors and the means of a range of groups through a step.
func (f *Filter) takeGroups(c *covariance, next, prev *State, from, to int) {
	for ; from < to; from += batch {
		f.condition(c, next, prev, from, min(from+batch, to))
		f.update(c, next, from, min(from+batch, to))
	}
}

func (f *Filter) condition(c *covariance, next, prev *State, from, to int) {
	for group := from; group < to; group++ {
		c.predict(next, prev, group, &f.transitions[min(group, len(f.transitions)-1)])
	}
	for group := from; group < to; group++ {
		c.bind(next, group)
		c.condition(f.measurement.groupIn(&c.h, group), f.measurement.noise)
	}
}

func (f *Filter) update(c *covariance, next *State, from, to int) {
	for group := from; group < to; group++ {
		c.update(next, group, f.measurement.groupIn(&c.h, group), f.measurement.residual)
	}
}

// shareGroups is takeGroups for all of them, on all the workers.
func (f *Filter) shareGroups(next, prev *State) {
	for len(f.helpers) < f.model.Workers {
		f.helpers = append(f.helpers, covariance{})
		f.helpers[len(f.helpers)-1].init(f.shape)
	}
	_ = crew.Ranges(context.Background(), f.model.Workers, f.shape.Groups, func(worker, from, to int) error { // no task fails
		f.takeGroups(&f.helpers[worker], next, prev, from, to)
		return nil
	})
}
