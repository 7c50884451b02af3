package main

import (
	"log"
	"math"

	"github.com/probode/probode/diffeq/problems"
)

// yardstick returns the time of the fixed scalar work by which the peers' times
// were divided: 10,000 classical Runge–Kutta steps of Lotka–Volterra. Changing
// its code in any way would void those figures.
func yardstick() float64 {
	want := problems.LotkaVolterra().End[0]
	return fastest(usualBudget, func() {
		if got := yardstickWork(); math.Abs(got-want) > 1e-8 {
			log.Fatalf("the yardstick gave %.10f", got)
		}
	})
}

//go:noinline
func yardstickField(dy, y []float64) {
	dy[0], dy[1] = 1.5*y[0]-y[0]*y[1], -3*y[1]+y[0]*y[1]
}

func yardstickWork() float64 {
	const h = 1e-3
	y, x, k, sum := []float64{1, 1}, make([]float64, 2), make([]float64, 2), make([]float64, 2)
	for range 10_000 {
		clear(k)
		clear(sum)
		for _, stage := range [4]struct{ node, weight float64 }{{0, 1}, {0.5, 2}, {0.5, 2}, {1, 1}} {
			for i := range x {
				x[i] = y[i] + h*stage.node*k[i]
			}
			yardstickField(k, x)
			for i := range sum {
				sum[i] += stage.weight * k[i]
			}
		}
		for i := range y {
			y[i] += h / 6 * sum[i]
		}
	}
	return y[0]
}
