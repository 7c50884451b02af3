package main

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
)

func init() { sections["stepper"] = priceTicks }

// priceTicks times a host that advances a model of four states by a millisecond
// at a time, and then checks that a long run holds its memory.
func priceTicks() {
	const ticks, steps = 1000, 10_000_000
	p := problems.HenonHeiles().IVP
	p.T1 = math.Inf(1)
	header("each tick", "textbook bars", "fitted bars")
	for _, name := range []string{"AdvanceTo, Read", "Restart, AdvanceTo, Read"} {
		cells := []string{name}
		for _, raw := range []bool{true, false} {
			stepper := must(diffeq.NewStepper(p, &diffeq.Settings{RawPosterior: raw}))
			var point diffeq.Point
			cells = append(cells, duration(fastest(usualBudget, func() {
				for range ticks {
					if name[0] == 'R' {
						stepper.Restart()
					}
					check(stepper.AdvanceTo(context.Background(), point.T+1e-3))
					stepper.Read(&point)
				}
			})/ticks))
		}
		row(cells...)
	}
	if !match.MatchString("memory") {
		return
	}

	p = problems.Oscillator().IVP
	p.T1 = math.Inf(1)
	stepper := must(diffeq.NewStepper(p, &diffeq.Settings{RelTol: 1e-4}))
	heapAfter := func(steps int) float64 {
		for range steps {
			check(stepper.Step())
		}
		runtime.GC()
		runtime.GC() // the first only ages what the pools hold
		return heapBytes()
	}
	early, late := heapAfter(1000), heapAfter(steps)
	fmt.Printf("\nOver %d steps, to t = %.3g, the heap grew by %.0f bytes.\n", steps, stepper.Point().T, late-early)
}
