// Stiff takes long steps over a fast decay with three priors and linearisations.
// Only the exponential integrator, whose prior knows the linear part, follows it.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	linearPart := mat.NewDense(2, 2, []float64{0, 20, 0, -20})
	problem := diffeq.IVP{Y0: []float64{0, 1}, T1: 3, F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1] = 20*y[1]-0.5*math.Sin(y[0]), -20*y[1]
	}}
	truth, err := diffeq.Solve(ctx, problem, nil)
	if err != nil {
		return err
	}
	var times, y1 []float64
	for p := range truth.Points() {
		times, y1 = append(times, p.T), append(y1, p.Mean[0])
	}

	fmt.Printf("y1(3) is %.4f. With steps of 0.25:\n", truth.Final().Mean[0])
	var panels []*plot.Plot
	for _, solver := range []struct {
		name          string
		prior         prior.Process
		linearization measure.Linearization
	}{
		{"IWP with EK0", prior.IWP{Order: 1}, measure.EK0},
		{"IWP with EK1", prior.IWP{Order: 1}, measure.EK1},
		{"IOUP with EKL", prior.IOUP{Order: 1, Rate: linearPart}, measure.EKL},
	} {
		sol, err := diffeq.Solve(ctx, problem, &diffeq.Settings{Prior: solver.prior, Linearization: solver.linearization, Step: 0.25})
		if err != nil {
			return err
		}
		fmt.Printf("%-14s %10.4g ± %.1g\n", solver.name, sol.Final().Mean[0], sol.Final().StdDev[0])
		panel, err := chart.Plot(chart.Axes{Title: solver.name, Y: "y1"},
			chart.Band{Of: sol, Components: []int{0}, Names: []string{"solution"}},
			chart.Line{X: times, Y: y1, Name: "true solution", Reference: true})
		if err != nil {
			return err
		}
		panels = append(panels, panel)
	}
	fmt.Println("The picture is stiff.png.")
	return chart.Write("stiff.png", panels...)
}
