package ensemble

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/linalg"
)

// A grid is the times of a path's rows. Each stretch has a row for either end,
// so the time of a jump has two.
type grid struct {
	t0, t1    float64
	stretches []stretch
	rows      int
	longest   float64 // step
	stencil   int     // the points of the interpolating polynomial
}

// A stretch is equal steps over which the solution is smooth.
type stretch struct {
	t0, t1, h    float64
	first, steps int
	actions      []func(y []float64) // at t0
}

func (s *stretch) time(k int) float64 {
	if k == s.steps {
		return s.t1
	}
	return s.t0 + float64(k)*s.h
}

func newGrid(c *driver.Config, step float64, r *recipe) *grid {
	g := &grid{t0: c.T0, t1: c.T1, stencil: r.stencil()}
	breaks := slices.Clone(c.Jumps)
	if c.Delay != nil {
		step = min(step, slices.Min(c.Delay.Lags))
		breaks = append(breaks, echoes(c, r.order)...)
	}
	breaks = append(breaks, driver.Jump{T: c.T1})
	slices.SortStableFunc(breaks, func(a, b driver.Jump) int { return cmp.Compare(g.along(a.T), g.along(b.T)) })

	next := stretch{t0: c.T0, t1: c.T0}
	for _, b := range breaks {
		if g.same(b.T, c.T1) {
			b.T = c.T1
		}
		if !g.same(b.T, next.t0) {
			if next.actions != nil && g.rows == 0 {
				g.add(stretch{t0: c.T0, t1: c.T0}) // the state before a jump at the start
			}
			next.t1, next.steps = b.T, max(g.stencil-1, int(min(driver.UniformSteps(next.t0, b.T, step), 1e12)))
			g.add(next)
			next = stretch{t0: b.T}
		}
		if b.Action != nil {
			next.actions = append(next.actions, b.Action)
		}
	}
	if g.rows == 0 {
		g.add(stretch{t0: c.T0, t1: c.T0})
	}
	return g
}

func (g *grid) add(s stretch) {
	s.first, s.h = g.rows, (s.t1-s.t0)/float64(max(1, s.steps))
	g.stretches, g.rows, g.longest = append(g.stretches, s), g.rows+s.steps+1, max(g.longest, math.Abs(s.h))
}

// mostEchoes bounds the later passages. Calibration sees the kinks left out.
const mostEchoes = 200

// echoes returns the times to which the lags carry the start and the jumps. Each
// passage moves a break to a higher derivative, until the method cannot see it.
func echoes(c *driver.Config, order int) (all []driver.Jump) {
	generation := append([]driver.Jump{{T: c.T0}}, c.Jumps...)
	for passage := 0; passage <= order && (passage == 0 || len(generation)*len(c.Delay.Lags) <= mostEchoes); passage++ {
		first := len(all)
		for _, b := range generation {
			for _, lag := range c.Delay.Lags {
				if b.T+lag < c.T1 {
					all = append(all, driver.Jump{T: b.T + lag})
				}
			}
		}
		generation = all[first:]
	}
	return all
}

// refined returns the grid with each step cut into parts.
func (g *grid) refined(parts int) *grid {
	fine := &grid{t0: g.t0, t1: g.t1, stencil: g.stencil}
	for _, s := range g.stretches {
		s.steps *= parts
		fine.add(s)
	}
	return fine
}

// along maps times to numbers that rise as the solve proceeds.
func (g *grid) along(t float64) float64 {
	if g.t1 < g.t0 {
		return -t
	}
	return t
}

func (g *grid) rounding() float64 { return filter.SmallestStep(max(math.Abs(g.t0), math.Abs(g.t1))) }

// same reports whether two times differ by rounding alone.
func (g *grid) same(a, b float64) bool { return math.Abs(a-b) <= g.rounding() }

func (g *grid) fraction(t float64) float64 { return (t - g.t0) / (g.t1 - g.t0) }

// times returns the time of every row.
func (g *grid) times() []float64 {
	times := make([]float64, 0, g.rows)
	for _, s := range g.stretches {
		for k := range s.steps + 1 {
			times = append(times, s.time(k))
		}
	}
	return times
}

func (g *grid) mostSteps() (steps int) {
	for _, s := range g.stretches {
		steps = max(steps, s.steps)
	}
	return steps
}

// interpolate writes the value at t of a path, of which values holds the rows so
// far. It reports whether they reach t. A time within slack of a jump is before it.
func (g *grid) interpolate(y, values []float64, t, slack float64) bool {
	n := sort.Search(len(g.stretches), func(n int) bool { return g.along(t) <= g.along(g.stretches[n].t1)+slack })
	if n == len(g.stretches) || g.along(t) < g.along(g.t0)-slack {
		return false
	}
	s, d := &g.stretches[n], len(y)
	last, x := min(s.steps, len(values)/d-1-s.first), 0.0
	if s.steps > 0 {
		x = (t - s.t0) / s.h
	}
	if nearest := int(math.Round(x)); nearest >= 0 && nearest <= last && g.same(t, s.time(nearest)) {
		copy(y, values[(s.first+nearest)*d:])
		return true
	}
	if last < 0 || x > float64(last) {
		return false
	}

	// Lagrange's formula, on differences so that a constant stays exact.
	points := min(g.stencil, last+1)
	first := max(0, min(int(x)+1-points/2, last+1-points))
	rows, x := values[(s.first+first)*d:], x-float64(first)
	clear(y)
	for j := 1; j < points; j++ {
		weight := 1.0
		for m := range points {
			if m != j {
				weight *= (x - float64(m)) / float64(j-m)
			}
		}
		for i := range y {
			y[i] += weight * (rows[j*d+i] - rows[i])
		}
	}
	linalg.ScaleAndAdd(y, 1, rows, y)
	return true
}
