package driver

import (
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
)

// Config describes one solve, with every choice made and every value checked.
// The fields mean what they do in package diffeq.
type Config struct {
	filter.Model
	Inference filter.Inference

	Y0          []float64
	T0, T1      float64
	Derivatives [][]float64
	Jumps       []Jump
	Events      []Event
	Delay       *Delay
	Operators   []measure.Operator

	Grid        Grid
	MaxStep     float64
	MaxSteps    int
	MaxMemory   int64
	SaveAt      []float64
	Raw         bool
	KeepNothing bool // but the newest state

	// Rescue lets a fixed step that errs grossly be crossed by shorter ones.
	Rescue bool

	// StiffCost, if positive, makes a march give up with ErrBeginAgain once a more
	// stable solver, whose steps cost that many times more, would be the quicker.
	StiffCost float64

	// Lessons is where a march that gives up leaves its reasons for the next.
	Lessons *Lessons

	// Resumed says that T0 has been moved, so that jumps and data may lie before it.
	Resumed bool

	Progress func(t float64)
}

// Jump is diffeq.Jump.
type Jump struct {
	T      float64
	Action func(y []float64)
}

// Event is diffeq.Event.
type Event struct {
	G         func(t float64, y []float64) float64
	Direction int
	Action    func(t float64, y []float64) (stop bool)
}

// Crossing is diffeq.Crossing.
type Crossing struct {
	Index, Direction int
	T, TStdDev       float64
}

// Before reports whether the solve passes a before b.
func (c *Config) Before(a, b float64) bool {
	if c.T1 < c.T0 {
		return a > b
	}
	return a < b
}

// CheckMemory refuses a solve that is known in advance not to fit.
func (c *Config) CheckMemory() error {
	l := c.Layout()
	window, _ := c.windowSize(&l)
	state, kept := 8*float64(l.Size()), c.Grid.Steps
	if need := float64(window) * state; need > float64(c.MaxMemory) {
		return fault.Invalid("%v at order %d needs %.3g bytes for %d components, over the limit MaxMemory of %.3g; the defaults need no dense covariance",
			c.Linearization, l.Order, need, l.Dim(), float64(c.MaxMemory))
	}
	if !c.Raw {
		state += 8 * float64(defect.StepSize(&l))
	}
	if len(c.SaveAt) > 0 || c.KeepNothing {
		kept = min(kept, 2*len(c.SaveAt))
	}
	if need := float64(kept) * state; need > float64(c.MaxMemory) {
		return fault.Invalid("keeping %d steps needs %.3g bytes, over the limit MaxMemory of %.3g; keep fewer with SaveAt",
			kept, need, float64(c.MaxMemory))
	}
	return nil
}
