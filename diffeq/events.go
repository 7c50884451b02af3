package diffeq

import (
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
)

// A Jump is a known time, T0 included, at which F is discontinuous or the state
// changes. The solver lands on it, calls F on either side but never at it, and
// starts afresh with the uncertainty that it has. A jump at T1 has no effect.
type Jump struct {
	T float64

	// Action changes the state, and may be nil. It is called several times, on
	// nearby states, to see what it does to the uncertainty; whatever else it
	// changes must bear repeating.
	Action func(y []float64)
}

// An Event is a zero of G after T0. A change of sign that a jump or an action
// makes is not one.
type Event struct {
	G func(t float64, y []float64) float64

	// Direction is +1 for rising zeros only and -1 for falling ones, as the
	// solve proceeds, and 0 for both.
	Direction int

	// Action may change y, and may stop the solve. It is called as a Jump's is.
	// If it is nil, the crossing is only recorded.
	Action func(t float64, y []float64) (stop bool)
}

// A Crossing is one occurrence of the event with the given index.
type Crossing struct {
	Index, Direction int
	T, TStdDev       float64
}

func describeJumps(c *driver.Config, jumps []Jump) error {
	for i, jump := range jumps {
		t, ok := span{c.T0, c.T1}.clamp(jump.T)
		if !ok {
			return fault.Invalid("Jumps[%d] is at %g, outside the span from %g to %g", i, jump.T, c.T0, c.T1)
		}
		c.Jumps = append(c.Jumps, driver.Jump{T: t, Action: jump.Action})
	}
	return nil
}

func describeEvents(c *driver.Config, events []Event) error {
	for i, event := range events {
		if event.G == nil {
			return fault.Invalid("G of Events[%d] is nil", i)
		}
		if event.Direction < -1 || event.Direction > 1 {
			return fault.Invalid("the Direction of Events[%d] is %d: it must be -1, 0 or 1", i, event.Direction)
		}
		c.Events = append(c.Events, driver.Event(event))
	}
	return nil
}

func crossings(found []driver.Crossing) (all []Crossing) {
	for _, c := range found {
		all = append(all, Crossing(c))
	}
	return all
}
