package ensemble_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func ExampleRun() {
	neuron := problems.FitzHughNagumo()
	e, err := ensemble.Run(context.Background(), neuron.IVP, &ensemble.Settings{
		Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler},
		Step:   0.02,
	})
	if err != nil {
		log.Fatal(err)
	}
	end, err := e.At(neuron.T1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f ± %.2f, and truly %.2f\n", end.Mean[0], end.StdDev[0], neuron.End[0])
	// Output: 1.92 ± 0.03, and truly 1.90
}

func ExamplePropagate() {
	// A drug's dose is 1 ± 0.1, and its rate of elimination 0.5 ± 0.05.
	model := func(x []float64) diffeq.Problem {
		return diffeq.IVP{Y0: x[:1], T1: 2, F: func(dy []float64, _ float64, y []float64) { dy[0] = -x[1] * y[0] }}
	}
	e, err := ensemble.Propagate(context.Background(), model, []float64{1, 0.5}, mat.NewDiagDense(2, []float64{0.01, 0.0025}), nil)
	if err != nil {
		log.Fatal(err)
	}
	left, err := e.Spread(2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f ± %.4f; the solver's part is negligible: %t\n", left.Mean[0], left.StdDev[0], left.Solver[0] < 1e-6)
	// Output: 0.3697 ± 0.0525; the solver's part is negligible: true
}
