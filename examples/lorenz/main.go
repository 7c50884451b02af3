// Lorenz shows when a chaotic solution stops being reliable: the bars and the
// sample paths fan out just as the solution parts from a far more accurate one.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	problem := problems.Lorenz().IVP
	sol, err := diffeq.Solve(ctx, problem, &diffeq.Settings{RelTol: 1e-4})
	if err != nil {
		return err
	}
	truth, err := diffeq.Solve(ctx, problem, &diffeq.Settings{RelTol: 1e-11, AbsTol: 1e-11})
	if err != nil {
		return err
	}

	fmt.Println("   t         x    standard deviation   true error")
	var times, x, errors []float64
	for n := 1; n <= 2000; n++ {
		t := float64(n) / 100
		p, err := sol.At(t)
		if err != nil {
			return err
		}
		want, err := truth.At(t)
		if err != nil {
			return err
		}
		times, x, errors = append(times, t), append(x, want.Mean[0]), append(errors, math.Abs(want.Mean[0]-p.Mean[0]))
		if n%200 == 0 {
			fmt.Printf("%4.0f  %8.3f  %20.1e  %11.1e\n", t, p.Mean[0], p.StdDev[0], errors[n-1])
		}
	}

	paths, err := chart.Plot(chart.Axes{Title: "Lorenz's system at a tolerance of 1e-4", Y: "x"},
		chart.Samples{Of: sol, Components: []int{0}, Names: []string{"sample paths"}, Count: 6},
		chart.Line{X: times, Y: x, Name: "true solution", Reference: true})
	if err != nil {
		return err
	}
	bars, err := chart.Plot(chart.Axes{X: "t"},
		chart.Line{X: times, Y: errors, Name: "true error", Reference: true},
		chart.StdDev{Of: sol, Components: []int{0}, Names: []string{"standard deviation"}})
	if err != nil {
		return err
	}
	fmt.Println("The picture is lorenz.png.")
	return chart.Write("lorenz.png", paths, bars)
}
