package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
)

func init() { sections["large"] = growLarge }

// growLarge times systems of two sizes, keeping only the end.
func growLarge() {
	header("problem", "components", "settings", "steps", "textbook bars", "heap", "fitted bars", "heap", "Dormand–Prince")
	fixed, stiff := diffeq.Settings{Step: 0.01, Linearization: measure.EK0}, diffeq.Settings{RelTol: 1e-6, AbsTol: 1e-6}
	diagonal := diffeq.Settings{Step: 0.01, Linearization: measure.DiagonalEK1}
	shared := diagonal
	shared.Workers = 2
	for _, c := range []struct {
		problem  func(int) problems.IVP
		size     int
		name     string
		settings diffeq.Settings
	}{
		{problems.Lorenz96, 100_000, "EK0", fixed},
		{problems.Lorenz96, 1_000_000, "EK0", fixed},
		{problems.Lorenz96, 100_000, "DiagonalEK1", diagonal},
		{problems.Lorenz96, 100_000, "DiagonalEK1, 2 workers", shared},
		{problems.Brusselator, 500, "tolerances 1e-6", stiff},
		{problems.Brusselator, 5000, "tolerances 1e-6", stiff},
		{problems.AllenCahn, 100, "tolerances 1e-6", stiff},
	} {
		p, s := c.problem(c.size), c.settings
		if !match.MatchString(p.Name + " " + c.name) {
			continue
		}
		s.Inference, s.SaveAt = filter.EKF{}, []float64{p.T1}
		cells := []string{p.Name, fmt.Sprint(len(p.Y0)), c.name, ""}
		for _, s.RawPosterior = range []bool{true, false} {
			debug.FreeOSMemory()
			before, peak := heapBytes(), 0.0
			s.Progress = func(diffeq.Progress) { peak = max(peak, heapBytes()-before) }
			cells[3] = fmt.Sprint(must(diffeq.Solve(context.Background(), p.IVP, &s)).Stats().Steps)
			peak, s.Progress = max(peak, heapBytes()-before), nil
			cells = append(cells, duration(fastest(usualBudget, func() {
				runtime.GC()
				solveAndRead(p.IVP, &s)
			})), fmt.Sprintf("%.0f MB", peak/1e6))
		}
		baseline := ""
		if s.Linearization == measure.EK0 {
			baseline = duration(fastest(usualBudget, func() { dormandPrince(p.IVP, 1, 1, s.Step) }))
		}
		row(append(cells, baseline)...)
	}
}

// heapBytes returns the size of the heap's objects, garbage included.
func heapBytes() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
