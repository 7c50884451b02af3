package prior_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func ExampleIOUP() {
	fast := diffeq.IVP{Y0: []float64{1}, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0] = -10 * y[0] }}
	sol, err := diffeq.Solve(context.Background(), fast, &diffeq.Settings{
		Prior: prior.IOUP{Order: 1, Rate: mat.NewDiagDense(1, []float64{-10})}, Step: 1,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("one step gives %.6e, and exp(-10) is %.6e\n", sol.Final().Mean[0], math.Exp(-10))
	// Output: one step gives 4.539993e-05, and exp(-10) is 4.539993e-05
}

// spring is a prior from outside the module: y” = -frequency²·y + white noise.
type spring struct{ frequency float64 }

func (spring) Derivatives() int { return 1 }

func (p spring) Discretize(transition, noise *mat.Dense, h float64) {
	w := p.frequency * h
	sin, cos := math.Sincos(w)
	transition.Copy(mat.NewDense(2, 2, []float64{cos, sin / w, -w * sin, cos}))

	// The covariance of (y, h·y') for a unit step, and its Cholesky factor.
	yy, yv, vv := (1-sin*cos/w)/(2*w*w), sin*sin/(2*w*w), (1+sin*cos/w)/2
	noise.Copy(mat.NewDense(2, 2, []float64{math.Sqrt(yy), 0, yv / math.Sqrt(yy), math.Sqrt(vv - yv*yv/yy)}))
}

// A prior that knows the frequency follows an oscillation with long steps.
func ExampleProcess() {
	wave := diffeq.IVP{Y0: []float64{0}, T1: 100, F: func(dy []float64, t float64, _ []float64) { dy[0] = math.Cos(t) }}
	for _, p := range []prior.Process{prior.IWP{Order: 1}, spring{frequency: 1}} {
		sol, err := diffeq.Solve(context.Background(), wave, &diffeq.Settings{Prior: p, Linearization: measure.EK0, Step: 1})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T errs by %.3f\n", p, math.Abs(sol.Final().Mean[0]-math.Sin(100)))
	}
	// Output:
	// prior.IWP errs by 0.043
	// prior_test.spring errs by 0.000
}
