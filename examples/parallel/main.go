// Parallel asks when it pays to solve in parallel along time. It times the
// sequential smoothers and the scan against the number of steps, and the scan
// against the number of workers.
package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"time"

	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/parallel"
	"github.com/probode/probode/smoother"
)

// milliseconds returns the shorter time of two solves.
func milliseconds(inference filter.Inference, steps float64) float64 {
	neuron, best := problems.FitzHughNagumo().IVP, time.Hour
	for range 2 {
		start := time.Now()
		_, err := diffeq.Solve(context.Background(), neuron, &diffeq.Settings{Inference: inference, Step: neuron.T1 / steps})
		check(err)
		best = min(best, time.Since(start))
	}
	return 1000 * best.Seconds()
}

func main() {
	steps := []float64{1000, 3000, 10_000, 30_000}
	fmt.Printf("FitzHugh–Nagumo on %d cores, in milliseconds\n%-14s %6.0f\n", runtime.GOMAXPROCS(0), "steps", steps)
	bySteps := []chart.Layer{chart.Axes{Title: "Time against the steps", X: "steps", Y: "milliseconds", LogX: true, LogY: true}}
	for _, inference := range []filter.Inference{smoother.EKS{}, smoother.IEKS{}, parallel.IEKS{}} {
		line := chart.Line{X: steps, Name: fmt.Sprintf("%T", inference)}
		for _, n := range steps {
			line.Y = append(line.Y, milliseconds(inference, n))
		}
		fmt.Printf("%-14s %6.1f\n", line.Name, line.Y)
		bySteps = append(bySteps, line)
	}

	const many = 30_000
	measured, ideal := chart.Dots{Name: "parallel.IEKS"}, chart.Line{Name: "if all were shared", Reference: true}
	var ticks plot.ConstantTicks
	for workers := 1; workers <= max(4, runtime.GOMAXPROCS(0)); workers *= 2 {
		measured.X, measured.Y = append(measured.X, float64(workers)), append(measured.Y, milliseconds(parallel.IEKS{Workers: workers}, many))
		ticks = append(ticks, plot.Tick{Value: float64(workers), Label: fmt.Sprint(workers)})
		ideal.X, ideal.Y = measured.X, append(ideal.Y, measured.Y[0]/float64(min(workers, runtime.GOMAXPROCS(0))))
	}
	fmt.Printf("\n%-14s %6.0f\n%-14s %6.1f at %d steps\n", "workers", measured.X, measured.Name, measured.Y, many)

	first, err := chart.Plot(bySteps...)
	check(err)
	second, err := chart.Plot(chart.Axes{Title: "Time against the workers", X: "workers", Y: "milliseconds"}, measured, ideal)
	check(err)
	second.X.Tick.Marker, second.Y.Min, second.Y.Max = ticks, 0, 1.2*second.Y.Max
	check(chart.Write("parallel.png", first, second))
	fmt.Println("The picture is parallel.png.")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
