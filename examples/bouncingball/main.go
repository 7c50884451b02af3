// Bouncingball drops a ball through air. Each impact is an event whose action
// reverses the velocity, and whose time has an error bar of its own.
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
	problem := problems.BouncingBall()
	problem.T1, problem.F = 30, func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1] = y[1], -9.8-0.005*y[1]*math.Abs(y[1])
	}

	// The impacts pile up before T1. That is an error, and the rest is kept.
	sol, err := diffeq.Solve(context.Background(), problem, nil)
	if sol == nil {
		log.Fatal(err)
	}
	for n, impact := range sol.Crossings()[:5] {
		fmt.Printf("impact %d at t = %.9f ± %.0e\n", n+1, impact.T, impact.TStdDev)
	}
	fmt.Printf("After %d impacts the solve ends with:\n%v\n", len(sol.Crossings()), err)

	if _, err := chart.Save("bouncingball.png", chart.Axes{Title: "A bouncing ball", X: "t", Y: "height"},
		chart.Band{Of: sol, Components: []int{0}, Names: []string{"height"}, Magnify: chart.Visible}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("The picture is bouncingball.png.")
}
