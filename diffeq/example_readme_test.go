package diffeq_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
)

// The angle of a pendulum after 2.5 seconds, with the solver's own error.
func Example() {
	ctx := context.Background()
	f := func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], -math.Sin(y[0]) } // dy = f(t, y)
	sol, err := diffeq.Solve(ctx, diffeq.IVP{F: f, Y0: []float64{1, 0}, T1: 10}, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := sol.At(2.5)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.9f ± %.0e\n", p.Mean[0], p.StdDev[0])
}
