package filter_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// The textbook filter of order 1 is the trapezoidal rule, and the variance of
// each of its steps is h³/12.
func ExampleEKF() {
	ramp := diffeq.IVP{Y0: []float64{0}, T1: 1, F: func(dy []float64, t float64, _ []float64) { dy[0] = 3 * t * t }}
	sol, err := diffeq.Solve(context.Background(), ramp, &diffeq.Settings{
		Inference: filter.EKF{}, Diffusion: filter.UnitDiffusion, RawPosterior: true,
		Prior: prior.IWP{Order: 1}, Linearization: measure.EK0, Step: 0.1,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.3f, variance 1/%.0f\n", sol.Final().Mean[0], math.Pow(sol.Final().StdDev[0], -2))
	// Output: mean 1.005, variance 1/1200
}
