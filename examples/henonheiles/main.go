// Henonheiles follows a star for a long time with coarse steps. Left alone its
// energy drifts, and smears the Poincaré section; told of the law, it does not.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	problem, energy := problems.HenonHeiles().IVP, problems.HenonHeilesEnergy
	problem.Y0, problem.T1 = []float64{0, 0.2, 0.44, 0}, 1000
	problem.Events = []diffeq.Event{{G: func(_ float64, y []float64) float64 { return y[0] }, Direction: 1}}

	var panels []*plot.Plot
	for _, name := range []string{"Without the law", "With the law"} {
		settings := &diffeq.Settings{Prior: prior.IWP{Order: 3}, Linearization: measure.EK1, Step: 0.3}
		if len(panels) > 0 {
			settings.Operators = []measure.Operator{measure.Conserved(energy)}
		}
		sol, err := diffeq.Solve(ctx, problem, settings)
		if err != nil {
			return err
		}
		var section chart.Dots
		var drift float64
		for _, crossing := range sol.Crossings() {
			p, err := sol.At(crossing.T)
			if err != nil {
				return err
			}
			section.X, section.Y = append(section.X, p.Mean[1]), append(section.Y, p.Mean[3])
			drift = max(drift, math.Abs(energy(p.Mean)-energy(problem.Y0)))
		}
		fmt.Printf("%s, the energy of %.4f drifts by %.1e in %d steps.\n", name, energy(problem.Y0), drift, sol.Stats().Steps)
		panel, err := chart.Plot(chart.Axes{Title: name + ": the section at x = 0", X: "y", Y: "y'"}, section)
		if err != nil {
			return err
		}
		panels = append(panels, panel)
	}
	panels[1].X, panels[1].Y = panels[0].X, panels[0].Y // to one scale
	fmt.Println("The picture is henonheiles.png.")
	return chart.Write("henonheiles.png", panels...)
}
