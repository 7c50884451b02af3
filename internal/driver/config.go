package driver

import (
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
)

// Config describes one solve, with every choice made and every value checked.
// The fields mean what they do in package diffeq.
type Config struct {
	filter.Model
	Inference filter.Inference

	Y0          []float64
	T0, T1      float64
	Derivatives [][]float64

	Grid      Grid
	MaxStep   float64
	MaxSteps  int
	MaxMemory int64
	SaveAt    []float64
	Raw       bool

	// Rescue lets a fixed step that errs grossly be crossed by shorter ones.
	Rescue bool

	// StiffCost, if positive, makes an EK0 solve give up with ErrStiff once a
	// solver whose steps cost that many times more would be the quicker.
	StiffCost float64

	Progress func(t float64, steps, rejected int)
}

// Grid is a fixed grid, given by its points or by its step. The zero Grid
// stands for adaptive steps.
type Grid struct {
	Steps  int
	points []float64
	t0, t1 float64
	step   float64
}

// GridOf returns the grid of the given points.
func GridOf(points []float64) Grid { return Grid{Steps: len(points) - 1, points: points} }

// UniformSteps returns the number of steps of the given length that reach
// from t0 to t1. A remainder that is only rounding does not count.
func UniformSteps(t0, t1, step float64) float64 {
	rounding := filter.SmallestStep(max(math.Abs(t0), math.Abs(t1))) + 1e-9*step
	return max(1, math.Ceil((math.Abs(t1-t0)-rounding)/step))
}

// UniformGrid returns the grid of equal steps, but for a shorter last one.
func UniformGrid(t0, t1, step float64) Grid {
	return Grid{Steps: int(UniformSteps(t0, t1, step)), t0: t0, t1: t1, step: math.Copysign(step, t1-t0)}
}

// Point returns the n-th point.
func (g *Grid) Point(n int) float64 {
	switch {
	case g.points != nil:
		return g.points[n]
	case n == g.Steps:
		return g.t1
	}
	return g.t0 + float64(n)*g.step
}

// CheckMemory refuses a solve that is known in advance not to fit.
func (c *Config) CheckMemory() error {
	l := c.Layout()
	window, _ := windowSize(l, c.Raw)
	state, kept := 8*float64(l.Size()), c.Grid.Steps
	if need := float64(window) * state; need > float64(c.MaxMemory) {
		return fault.Invalid("%v at order %d needs %.3g bytes for %d components, over the limit MaxMemory of %.3g; EK0 needs no dense covariance",
			c.Linearization, l.Order, need, l.Dim(), float64(c.MaxMemory))
	}
	if !c.Raw {
		state += 8 * float64(defect.StepSize(l.Order, l.Dim()))
	}
	if len(c.SaveAt) > 0 {
		kept = min(kept, 2*len(c.SaveAt))
	}
	if need := float64(kept) * state; need > float64(c.MaxMemory) {
		return fault.Invalid("keeping %d steps needs %.3g bytes, over the limit MaxMemory of %.3g; keep fewer with SaveAt",
			kept, need, float64(c.MaxMemory))
	}
	return nil
}
