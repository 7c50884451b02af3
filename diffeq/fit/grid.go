package fit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// A plan is the choices of an adaptive solve, frozen so that the likelihood is
// smooth in the parameters.
type plan struct {
	solver diffeq.Settings
	points []float64 // in order of time, whichever way the solve runs
}

// freeze returns the plan of a pass, with a point at each of the moments. It
// leaves out the times of restarts, on which the solver lands by itself, since
// they may move with the parameters.
func freeze(pass *raw.Pass, solver diffeq.Settings, moments []moment) *plan {
	solver.Prior, solver.Linearization = pass.Config.Prior, pass.Config.Linearization
	var steps, restarts []float64
	states := pass.Posterior.States()
	for n, s := range states {
		if steps = append(steps, s.T); s.Restarted {
			restarts = append(restarts, s.T)
		}
		// A first step may be at the very limit of what the start allows.
		if n == 1 || n > 1 && states[n-1].Restarted {
			steps = append(steps, (states[n-1].T+s.T)/2)
		}
	}
	steps, restarts = ordered(steps), ordered(restarts)
	points := slices.DeleteFunc(regrid(steps, ordered(append(timesOf(moments), restarts...))), func(t float64) bool {
		_, restart := slices.BinarySearch(restarts, t)
		return restart
	})
	return &plan{solver, points}
}

// evenPlan returns the plan of about so many equal steps over the span of a pass,
// with a point at each of the moments. A constant diffusion needs that.
func evenPlan(pass *raw.Pass, solver diffeq.Settings, moments []moment, steps int) *plan {
	c := pass.Config
	solver.Prior, solver.Linearization = prior.IWP{Order: 2 + c.Equation.Degree()}, measure.EK1
	grid := floats.Span(make([]float64, steps+1), min(c.T0, c.T1), max(c.T0, c.T1))
	return &plan{solver, regrid(slices.Compact(grid), timesOf(moments))}
}

func timesOf(moments []moment) []float64 {
	times := make([]float64, len(moments))
	for i, m := range moments {
		times[i] = m.t
	}
	return times
}

func ordered(times []float64) []float64 {
	slices.Sort(times)
	return slices.Compact(times)
}

// regrid returns a grid that has the anchors among its points, and is nowhere
// coarser than the given one. Merging the two would leave slivers of steps.
func regrid(grid, anchors []float64) []float64 {
	last := len(grid) - 1
	if last == 0 {
		return grid
	}
	points, from := []float64{grid[0]}, 0.0 // from counts the steps of the old grid
	for _, t := range append(anchors, grid[last]) {
		if t <= points[len(points)-1] || t > grid[last] {
			continue
		}
		n, _ := slices.BinarySearch(grid, t)
		to := float64(n) - (grid[n]-t)/(grid[n]-grid[n-1])
		parts := math.Ceil(to - from - 1e-6)
		for k := 1.0; k < parts; k++ {
			whole, fraction := math.Modf(from + (to-from)*k/parts)
			points = append(points, grid[int(whole)]+fraction*(grid[int(whole)+1]-grid[int(whole)]))
		}
		points, from = append(points, t), to
	}
	return points
}

// same reports whether two times of a solve from t0 differ by rounding alone.
func same(a, b, t0 float64) bool {
	return math.Abs(a-b) <= filter.SmallestStep(max(math.Abs(a), math.Abs(t0)))
}

// setGrid gives a solve the grid of those points and moments that lie inside
// its span. With no points, those of its own fixed grid serve.
func setGrid(c *driver.Config, points []float64, moments []moment) {
	if c.T0 == c.T1 || int64(c.Grid.Steps) > c.MaxMemory/64 { // the solver will refuse so many
		return
	}
	all := make([]float64, 0, len(points)+len(moments)+c.Grid.Steps+2)
	for n := 1; points == nil && n < c.Grid.Steps; n++ {
		all = append(all, c.Grid.Point(n))
	}
	all = append(append(all, points...), timesOf(moments)...)
	all = append(slices.DeleteFunc(all, func(t float64) bool {
		return !c.Before(c.T0, t) || !c.Before(t, c.T1) || same(t, c.T0, c.T0) || same(t, c.T1, c.T0)
	}), c.T0, c.T1)
	slices.SortFunc(all, func(a, b float64) int { return cmp.Compare((a-b)*(c.T1-c.T0), 0) })
	c.Grid = driver.GridOf(slices.CompactFunc(all, func(a, b float64) bool { return same(a, b, c.T0) }))
}
