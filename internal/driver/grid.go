package driver

import (
	"math"

	"github.com/probode/probode/filter"
)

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
	if math.IsInf(t1, 0) {
		return math.Inf(1)
	}
	rounding := filter.SmallestStep(max(math.Abs(t0), math.Abs(t1))) + 1e-9*step
	return max(1, math.Ceil((math.Abs(t1-t0)-rounding)/step))
}

// UniformGrid returns the grid of equal steps, but for a shorter last one.
func UniformGrid(t0, t1, step float64) Grid {
	return Grid{Steps: int(min(UniformSteps(t0, t1, step), 1<<62)), t0: t0, t1: t1, step: math.Copysign(step, t1-t0)}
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
