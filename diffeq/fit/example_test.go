package fit_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/measure"
)

// elimination is the concentration of a drug that leaves the blood at a constant rate.
func elimination() fit.Problem {
	return fit.Problem{
		Params: []fit.Param{{Name: "rate", Start: 1}, {Name: "dose", Start: 1}},
		Experiments: []fit.Experiment{{
			Model: func(theta []float64) diffeq.Problem {
				return diffeq.IVP{Y0: theta[1:], T1: 8, F: func(dy []float64, _ float64, y []float64) { dy[0] = -theta[0] * y[0] }}
			},
			Data: measure.Data{Times: []float64{0.5, 1, 2, 4, 6, 8}, Values: [][]float64{{8.7}, {7.3}, {5.6}, {2.9}, {1.7}, {0.9}}},
		}},
	}
}

func Example() {
	ctx, experiment := context.Background(), elimination().Experiments[0]
	model, data := experiment.Model, experiment.Data

	result, err := fit.Estimate(ctx, fit.Problem{
		Params:      []fit.Param{{Name: "rate", Start: 1}, {Name: "dose", Start: 1}},
		Experiments: []fit.Experiment{{Model: model, Data: data}}, // model(theta) returns a diffeq.Problem
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result) // estimates, standard errors, intervals and warnings

	forecast, err := ensemble.Propagate(ctx, model, result.Theta, result.Cov, nil)
	if err != nil {
		log.Fatal(err)
	}
	start, err := forecast.At(0) // which is the dose
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("at first %.3f ± %.2f\n", start.Mean[0], start.StdDev[0])
	// Output:
	// parameter  estimate  std. error  95% interval
	// rate       0.30234   0.0071      0.2827 to 0.322
	// dose       10.049    0.12        9.717 to 10.38
	// log-likelihood 6.12, RSS 0.045701
	// at first 10.049 ± 0.12
}

func ExampleEstimate() {
	result, err := fit.Estimate(context.Background(), elimination(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result)
	// Output:
	// parameter  estimate  std. error  95% interval
	// rate       0.30234   0.0071      0.2827 to 0.322
	// dose       10.049    0.12        9.717 to 10.38
	// log-likelihood 6.12, RSS 0.045701
}

func ExampleResult_Profile() {
	result, err := fit.Estimate(context.Background(), elimination(), nil)
	if err != nil {
		log.Fatal(err)
	}
	interval, err := result.Profile(context.Background(), 0, 0.95)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rate: %.3f to %.3f\n", interval.Min, interval.Max)
	// Output: rate: 0.289 to 0.316
}

func ExampleSample() {
	problem := elimination()
	problem.Params[0].Prior = distuv.LogNormal{Mu: -1, Sigma: 1}
	posterior, err := fit.Sample(context.Background(), problem, &fit.Settings{Chains: 2, Draws: 600, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("rate %.2f, dose %.0f\n", posterior.Mean[0], posterior.Mean[1])
	// Output: rate 0.30, dose 10
}

func ExampleLogLikelihood() {
	problem := diffeq.IVP{Y0: []float64{1}, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0] = -y[0] }}
	data := measure.Data{Times: []float64{0.5}, Values: [][]float64{{0.6}}, StdDev: []float64{0.1}}
	value, err := fit.LogLikelihood(context.Background(), problem, data, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", value)
	// Output: 1.381514
}
