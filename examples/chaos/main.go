// Chaos asks how long a numerical solution of Lorenz's system can be believed.
// The randomised paths agree until then, and afterwards fill the attractor.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	ctx, lorenz := context.Background(), problems.Lorenz().IVP
	e, err := ensemble.Run(ctx, lorenz, &ensemble.Settings{Step: 0.01, Workers: -1})
	check(err)
	accurate, err := diffeq.Solve(ctx, lorenz, &diffeq.Settings{RelTol: 1e-13, AbsTol: 1e-13})
	check(err)

	fmt.Println(" t   spread of x   true error of its mean")
	var times, errors []float64
	for p := range e.Points() {
		truth, err := accurate.At(p.T)
		check(err)
		miss := math.Abs(p.Mean[0] - truth.Mean[0])
		if len(times)%400 == 0 {
			fmt.Printf("%2.0f   %.1e       %.1e\n", p.T, p.StdDev[0], miss)
		}
		times, errors = append(times, p.T), append(errors, miss)
	}

	x := []int{0}
	paths, err := chart.Plot(chart.Axes{Title: "Lorenz's system by the classical Runge–Kutta method, step 0.01"}, chart.Paths{Of: e, Components: x, Names: []string{"x"}})
	check(err)
	spread, err := chart.Plot(chart.StdDev{Of: e, Components: x, Names: []string{"spread"}}, chart.Line{X: times, Y: errors, Name: "true error"})
	check(err)
	check(chart.Write("chaos.png", paths, spread))
	fmt.Println("The picture is chaos.png.")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
