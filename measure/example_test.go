package measure_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
)

func ExampleConserved() {
	energy := func(y []float64) float64 { return y[0]*y[0] + y[1]*y[1] }
	sol, err := diffeq.Solve(context.Background(), problems.Oscillator().IVP, &diffeq.Settings{
		RelTol: 1e-2, Operators: []measure.Operator{measure.Conserved(energy)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.12f\n", energy(sol.Final().Mean))
	// Output: 1.000000000000
}

// An unknown inflow is a second component, whose equation is u' = 0 with noise.
func ExampleODE() {
	tank := diffeq.IVP{Y0: []float64{0, 0}, T1: 4, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], 0 }}
	levels := measure.Data{Times: []float64{1, 2, 3, 4}, Values: [][]float64{{2}, {4}, {6}, {8}}, Components: []int{0}, StdDev: []float64{0.01}}
	sol, err := diffeq.Solve(context.Background(), tank, &diffeq.Settings{Operators: []measure.Operator{measure.ODE{Noise: []float64{0, 1}}, levels}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the inflow is %.0f ± %.1f\n", sol.Final().Mean[1], sol.Final().StdDev[1])
	// Output: the inflow is 2 ± 0.5
}

// rangeFinder is an operator from outside the module: one noisy measurement of
// the distance from the origin.
type rangeFinder struct{ t, distance, stdDev float64 }

func (r rangeFinder) Conditions(measure.Start) ([]measure.Condition, error) {
	return []measure.Condition{{
		Once: true, T: r.t, Size: 1, StdDev: []float64{r.stdDev},
		Residual: func(dst []float64, _ float64, y []float64) { dst[0] = math.Hypot(y[0], y[1]) - r.distance },
	}}, nil
}

func ExampleOperator() {
	drift := diffeq.IVP{Y0: []float64{3, 4}, T1: 1, F: func(dy []float64, _ float64, _ []float64) { clear(dy) }}
	sol, err := diffeq.Solve(context.Background(), drift, &diffeq.Settings{Operators: []measure.Operator{
		measure.ODE{Noise: []float64{1, 1}}, rangeFinder{t: 1, distance: 6, stdDev: 0.01},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", sol.Final().Mean)
	// Output: [3.6 4.8]
}
