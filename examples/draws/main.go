// Draws shows what Euler's method does not know about a spiking neuron. Its
// randomised paths scatter as widely as it errs, at any step.
package main

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	neuron := problems.FitzHughNagumo()
	fmt.Printf("the voltage at t=%g is %.4f\n", neuron.T1, neuron.End[0])
	var panels []*plot.Plot
	for _, step := range []float64{0.1, 0.02, 0.005} {
		e, err := ensemble.Run(context.Background(), neuron.IVP, &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler}, Step: step})
		check(err)
		end, err := e.At(neuron.T1)
		check(err)
		fmt.Printf("with steps of %-5g the paths give %.4f ± %.4f\n", step, end.Mean[0], end.StdDev[0])

		panel, err := chart.Plot(
			chart.Axes{Title: fmt.Sprintf("FitzHugh–Nagumo by Euler's method, step %g", step)},
			chart.Paths{Of: e, Names: []string{"voltage", "recovery"}},
		)
		check(err)
		panels = append(panels, panel)
	}
	check(chart.Write("draws.png", panels...))
	fmt.Println("The picture is draws.png.")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
