package problems

import (
	"math"

	"github.com/probode/probode/diffeq"
)

// BVP is a boundary value problem and what is known of its solution.
type BVP struct {
	diffeq.BVP
	Name string

	// Exact returns the first component at t, if that has a closed form.
	Exact func(t float64) float64
}

// dirichlet is y” = f(t, y, y') from (a, ya) to (b, yb), for the state (y, y').
func dirichlet(a, b, ya, yb float64, f func(t, y, dy float64) float64) BVP {
	return BVP{BVP: diffeq.BVP{
		Dim: 2, T0: a, T1: b,
		F:  func(dy []float64, t float64, y []float64) { dy[0], dy[1] = y[1], f(t, y[0], y[1]) },
		BC: func(res, y0, y1 []float64) { res[0], res[1] = y0[0]-ya, y1[0]-yb },
	}}
}

// solvedBy is dirichlet with the boundary values of a known solution.
func solvedBy(a, b float64, exact func(t float64) float64, f func(t, y, dy float64) float64) BVP {
	p := dirichlet(a, b, exact(a), exact(b), f)
	p.Exact = exact
	return p
}

// Bratu is y” = -λ·exp(y) on [0, 1], zero at both ends. It has two solutions
// for 0 < λ < 3.5138, and none beyond. For λ = 1 they peak at 0.1405392144 and
// 4.0914672462.
func Bratu(lambda float64) BVP {
	p := dirichlet(0, 1, 0, 0, func(_, y, _ float64) float64 { return -lambda * math.Exp(y) })
	p.Name = "Bratu"
	return p
}

// Painleve is y” = y² - t from (0, 0) to (10, √10). One solution starts with
// the slope 0.92437549, and another with -3.79199060.
func Painleve() BVP {
	p := dirichlet(0, 10, 0, math.Sqrt(10), func(t, y, _ float64) float64 { return y*y - t })
	p.Name = "Painlevé"
	return p
}

// LaneEmden is y” + 2y'/t + y⁵ = 0 with y'(0) = 0 and y(1) = √3/2, which is
// singular at t = 0. Its two solutions are √(3a/(3+a²t²)) for a = 1 and a = 3.
func LaneEmden() BVP {
	p := dirichlet(0, 1, 0, 0, func(t, y, dy float64) float64 { return -2*dy/t - y*y*y*y*y })
	p.Name = "Lane–Emden"
	p.BC = func(res, y0, y1 []float64) { res[0], res[1] = y0[1], y1[0]-math.Sqrt(3)/2 }
	return p
}
