package prior

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
)

// Matern is the Matérn process of smoothness ν = Order + ½, which obeys
// (d/dt + λ)^(Order+1) y = white noise with λ = √(2ν)/LengthScale. Unlike [IWP]
// it expects the solution to return toward zero.
type Matern struct {
	// Order is from 1 to MaxOrder. Zero lets the solver choose.
	Order int

	// LengthScale is in units of time. Zero is the length of the span.
	LengthScale float64
}

// Derivatives returns the order.
func (p Matern) Derivatives() int { return p.Order }

// Discretize implements [Process]. The process reverts in the direction of the step.
func (p Matern) Discretize(transition, noise *mat.Dense, h float64) {
	q := p.Order
	rate := math.Sqrt(float64(2*q+1)) * math.Abs(h) / p.LengthScale
	last := linalg.New(1, q+1)
	for k, term := q, -float64(q+1)*rate; k >= 0; k-- { // -C(q+1, k)·rate^(q+1-k)·k!/q!
		last.Set(0, k, term)
		term *= rate / float64(q+2-k)
	}
	discretizeDrift(transition, noise, &last, float64(q+1)*rate)
}
