package prior

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
)

// IOUP is the integrated Ornstein–Uhlenbeck process, dy^(q) = Rate·y^(q) dt + dW.
// It predicts y' = Rate·y exactly, which makes the filter an exponential
// integrator for y' = Rate·y + N(t, y) (Bosch, Hennig and Tronarp 2023).
type IOUP struct {
	// Order is from 1 to MaxOrder. Zero lets the solver choose.
	Order int

	// Rate is the linear part of the equation. A diagonal one costs time linear
	// in the dimension. If it is nil, each step takes the Jacobian at its start,
	// as a Rosenbrock method does.
	Rate mat.Matrix
}

// Derivatives returns the order.
func (p IOUP) Derivatives() int { return p.Order }

// Discretize implements [Process]. The rate must not be nil.
func (p IOUP) Discretize(transition, noise *mat.Dense, h float64) {
	d, _ := p.Rate.Dims()
	last := linalg.New(d, (p.Order+1)*d)
	var speed float64
	for i := range d {
		row := mat.Row(last.Row(i)[p.Order*d:], i, p.Rate)
		floats.Scale(h, row)
		speed = max(speed, floats.Norm(row, 1))
	}
	discretizeDrift(transition, noise, &last, speed)
}

// Split implements [Joint]: the components are independent if the rate is diagonal.
func (p IOUP) Split() []Process {
	if p.Rate == nil {
		return nil
	}
	d, _ := p.Rate.Dims()
	if _, diagonal := p.Rate.(mat.Diagonal); !diagonal {
		for i := range d * d {
			if i/d != i%d && p.Rate.At(i/d, i%d) != 0 {
				return nil
			}
		}
	}
	parts := make([]Process, d)
	for i := range parts {
		parts[i] = IOUP{p.Order, mat.NewDiagDense(1, []float64{p.Rate.At(i, i)})}
	}
	return parts
}
