// Fit estimates the rates and the initial populations of a predator and its prey
// from noisy counts, with one call and a poor start.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
)

func main() {
	ctx, truth := context.Background(), []float64{0.55, 0.028, 0.8, 0.024, 34, 6}
	experiment := fit.Experiment{
		Model: func(p []float64) diffeq.Problem { return problems.PredatorPrey(p[0], p[1], p[2], p[3], p[4:], 20) },
		Data:  measure.Data{Times: floats.Span(make([]float64, 21), 0, 20), StdDev: []float64{0.2, 0.2}},
		Noise: fit.LogNormal,
	}
	data, err := experiment.Simulate(ctx, truth, rand.NewPCG(1, 1), nil)
	check(err)
	experiment.Data = measure.Data{Times: data.Times, Values: data.Values} // the level of the noise is to be found too

	positive := &fit.Interval{Max: math.Inf(1)}
	result, err := fit.Estimate(ctx, fit.Problem{Experiments: []fit.Experiment{experiment}, Params: []fit.Param{
		{Name: "prey growth", Start: 1, Bounds: positive},
		{Name: "predation", Start: 0.1, Bounds: positive},
		{Name: "predator death", Start: 1, Bounds: positive},
		{Name: "conversion", Start: 0.1, Bounds: positive},
		{Name: "first prey", Start: 10, Bounds: positive},
		{Name: "first predators", Start: 10, Bounds: positive},
	}}, nil)
	check(err)
	fmt.Printf("The truth is %v, with noise of 0.2.\n\n%v", truth, result)
	interval, err := result.Profile(ctx, 0, 0.95)
	check(err)
	fmt.Printf("noise %.2f; the profile interval of %s is %.4g to %.4g\n", result.Levels[0], result.Names[0], interval.Min, interval.Max)

	_, err = chart.Save("fit.png", chart.Axes{Title: "The fitted model and the counts", X: "year", Y: "population"},
		chart.Fit{Of: result.Solutions[0], Data: data, Names: []string{"prey", "predators"}})
	check(err)
	fmt.Println("The picture is fit.png.")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
