// Embed runs a Stepper inside a control loop at 1 kHz. The plant is a mass on a
// spring, pushed by a force that the model does not know. A noisy sensor of the
// position and noise in the model let the stepper find that force, and the
// controller cancel it.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/measure"
)

const tick, ticks, sensorError, target = 1e-3, 6000, 0.005, 1.0

func acceleration(position, velocity, force float64) float64 {
	return force - 4*position - 0.4*velocity
}

// disturbance is what only the plant feels.
func disturbance(t float64) float64 { return 1.5 * (1 + math.Tanh(4*(t-3))) }

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var control float64 // the host changes it between calls
	plant, err := diffeq.NewStepper(diffeq.IVP{Y0: []float64{0, 0}, T1: math.Inf(1), F: func(dy []float64, t float64, y []float64) {
		dy[0], dy[1] = y[1], acceleration(y[0], y[1], control+disturbance(t))
	}}, nil)
	if err != nil {
		return err
	}
	// The model's third component is the unknown force, a random walk.
	model, err := diffeq.NewStepper(diffeq.IVP{Y0: []float64{0, 0, 0}, T1: math.Inf(1), F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1], dy[2] = y[1], acceleration(y[0], y[1], control+y[2]), 0
	}}, &diffeq.Settings{Operators: []measure.Operator{measure.ODE{Noise: []float64{0, 0, 2}}}})
	if err != nil {
		return err
	}

	rng := rand.New(rand.NewPCG(1, 2))
	var estimate, truth diffeq.Point
	var times, forces, inferred, positions []float64
	fmt.Println("  t   position   unknown force    true force")
	for n := 1; n <= ticks; n++ {
		t := float64(n) * tick
		model.Read(&estimate)
		control = 4*target + 30*(target-estimate.Mean[0]) - 10*estimate.Mean[1] - estimate.Mean[2]
		for _, stepper := range []*diffeq.Stepper{plant, model} {
			stepper.Restart()
			if err := stepper.AdvanceTo(ctx, t); err != nil {
				return err
			}
		}
		plant.Read(&truth)
		if err := model.Observe(measure.Data{
			Times: []float64{t}, Values: [][]float64{{truth.Mean[0] + sensorError*rng.NormFloat64()}},
			Components: []int{0}, StdDev: []float64{sensorError},
		}); err != nil {
			return err
		}

		times, positions = append(times, t), append(positions, truth.Mean[0])
		forces, inferred = append(forces, disturbance(t)), append(inferred, estimate.Mean[2])
		if n%1000 == 0 {
			fmt.Printf("%3.0f   %8.3f   %6.2f ± %.2f   %11.2f\n", t, truth.Mean[0], estimate.Mean[2], estimate.StdDev[2], disturbance(t))
		}
	}
	position, err := chart.Plot(chart.Axes{Title: "Holding a position against an unknown force", X: "t", Y: "position"}, chart.Line{X: times, Y: positions})
	if err != nil {
		return err
	}
	force, err := chart.Plot(chart.Axes{X: "t", Y: "force"},
		chart.Line{X: times, Y: inferred, Name: "inferred"}, chart.Line{X: times, Y: forces, Name: "true", Reference: true})
	if err != nil {
		return err
	}
	fmt.Println("The picture is embed.png.")
	return chart.Write("embed.png", position, force)
}
