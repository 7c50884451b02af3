// Tempering finds the length of a pendulum from starts at which least squares
// settles on the wrong number of swings.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
)

func main() {
	ctx := context.Background()
	experiment := fit.Experiment{
		Model: func(length []float64) diffeq.Problem { return problems.PendulumOfLength(length[0]) },
		Data:  measure.Data{Times: floats.Span(make([]float64, 201), 0, 10), Components: []int{0}, StdDev: []float64{0.2}},
	}
	var err error
	experiment.Data, err = experiment.Simulate(ctx, []float64{3}, rand.NewPCG(1, 1), nil)
	check(err)

	measured := chart.Dots{X: experiment.Data.Times, Name: "measured"}
	for _, row := range experiment.Data.Values {
		measured.Y = append(measured.Y, row[0])
	}
	layers := []chart.Layer{chart.Axes{Title: "Two fits from a start of 1 m", X: "seconds", Y: "angle"}, measured}

	fmt.Println("The pendulum is 3 m long.\n\nstart   least squares   tempering")
	for _, start := range []float64{0.3, 1, 2.5, 6, 9} {
		problem := fit.Problem{
			Params:      []fit.Param{{Name: "length", Start: start, Bounds: &fit.Interval{Min: 0.1, Max: 10}}},
			Experiments: []fit.Experiment{experiment},
		}
		plain, err := fit.Estimate(ctx, problem, &fit.Settings{Method: fit.LeastSquares})
		check(err)
		tempered, err := fit.Estimate(ctx, problem, &fit.Settings{Method: fit.Tempering})
		check(err)
		fmt.Printf("%5.1f   %13.3f   %9.3f\n", start, plain.Theta[0], tempered.Theta[0])
		if start == 1 {
			layers = append(layers,
				chart.Band{Of: plain.Solutions[0], Components: []int{0}, Names: []string{"least squares"}},
				chart.Band{Of: tempered.Solutions[0], Components: []int{0}, Names: []string{"tempering"}})
		}
	}
	_, err = chart.Save("tempering.png", layers...)
	check(err)
	fmt.Println("The picture is tempering.png.")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
