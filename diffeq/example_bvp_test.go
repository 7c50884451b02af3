package diffeq_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
)

// The fourth eigenvalue λ of Mathieu's equation y” + (λ - 10·cos 2t)·y = 0 rides
// along as a third component. The guess picks that eigenfunction among all.
func ExampleBVP() {
	sol, err := diffeq.Solve(context.Background(), diffeq.BVP{
		Dim: 3, T0: 0, T1: math.Pi,
		F: func(dy []float64, t float64, y []float64) {
			dy[0], dy[1], dy[2] = y[1], (10*math.Cos(2*t)-y[2])*y[0], 0
		},
		BC:    func(res, y0, y1 []float64) { res[0], res[1], res[2] = y0[0]-1, y0[1], y1[1] },
		Guess: func(y []float64, t float64) { y[0], y[1], y[2] = math.Cos(4*t), -4*math.Sin(4*t), 15 },
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("λ = %.6f\n", sol.Final().Mean[2])
	// Output: λ = 17.096582
}

// Each solution is the start of the next, towards a shock that a solve from the
// plain guess does not find.
func ExampleBVP_continuation() {
	var settings diffeq.Settings
	for eps := 0.01; eps > 1e-4; eps *= 0.8 {
		sol, err := diffeq.Solve(context.Background(), problems.CashMazzia(eps)[29].BVP, &settings)
		if err != nil {
			log.Fatal(err)
		}
		settings.Start = sol
	}
	before, _ := settings.Start.At(0.33)
	after, _ := settings.Start.At(0.34)
	fmt.Printf("y jumps from %.2f to %.2f\n", before.Mean[0], after.Mean[0])
	// Output: y jumps from -0.84 to 0.84
}

func ExampleSolveAll() {
	all, err := diffeq.SolveAll(context.Background(), problems.Bratu(1).BVP, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, sol := range all {
		peak, _ := sol.At(0.5)
		fmt.Printf("%.6f\n", peak.Mean[0])
	}
	// Output:
	// 0.140539
	// 4.091467
}
