package problems

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
)

// Semilinear is a problem y' = Rate·y + N(y) whose stiffness lies in Rate.
type Semilinear struct {
	IVP
	Rate mat.Matrix
}

// diffusing returns u_i' = c·(u_{i-1} - 2u_i + u_{i+1}) + rest on a line of cells.
// Beyond each end, u is the given multiple of the last cell's.
func diffusing(name string, y0 []float64, end, c, beyond float64, rest func(left, u, right float64) float64) Semilinear {
	n := len(y0)
	rate := mat.NewBandDense(n, n, 1, 1, slices.Repeat([]float64{c, -2 * c, c}, n))
	rate.SetBand(0, 0, (beyond-2)*c)
	rate.SetBand(n-1, n-1, (beyond-2)*c)
	return Semilinear{Rate: rate, IVP: IVP{Name: name, IVP: diffeq.IVP{
		Y0: y0, T1: end,
		F: func(dy []float64, _ float64, y []float64) {
			left := beyond * y[0]
			for i, u := range y {
				right := beyond * u
				if i+1 < n {
					right = y[i+1]
				}
				dy[i], left = c*(left-2*u+right)+rest(left, u, right), u
			}
		},
	}}}
}

// FisherKPP is ReactionDiffusion on ten cells.
func FisherKPP() Semilinear {
	p := ReactionDiffusion(10)
	p.Name, p.End = "kpp", slices.Repeat([]float64{math.NaN()}, 10)
	p.End[0], p.End[9] = 0.763900929138, 0.757232274944
	return p
}

// ReactionDiffusion is the front of u_t = u_xx/4 + u(1-u) on the unit interval,
// with no flux through the ends.
func ReactionDiffusion(cells int) Semilinear {
	y0, n := make([]float64, cells), float64(cells)
	for i := range y0 {
		y0[i] = 1 / (1 + math.Exp(30*(float64(i)+0.5)/n-10))
	}
	return diffusing("reactiondiffusion", y0, 2, n*n/4, 1, func(_, u, _ float64) float64 { return u * (1 - u) })
}

// Burgers is u_t = 0.075·u_xx - u·u_x on the unit interval, zero at the ends.
func Burgers(cells int) Semilinear {
	y0, n := make([]float64, cells), float64(cells+1)
	for i := range y0 {
		x := float64(i+1) / n
		y0[i] = math.Pow(math.Sin(3*math.Pi*x), 3) * math.Pow(1-x, 1.5)
	}
	return diffusing("burgers", y0, 1, 0.075*n*n, 0, func(left, _, right float64) float64 { return (left*left - right*right) * n / 4 })
}
