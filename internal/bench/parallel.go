package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/parallel"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

func init() { sections["parallel"] = timeParallel }

// publishedSeconds is what the program of Bosch and others (2024) took on one
// core for fhn to t = 100, at order 2 and 1e4 steps.
const publishedSeconds = 32.7

// timeParallel times the scan against the sequential smoothers.
func timeParallel() {
	fhn := problems.FitzHughNagumo().IVP
	fhn.T1 = 100
	header("fhn to t = 100", "iterations", "smoother.EKS", "smoother.IEKS", "workers", "parallel.IEKS", "against IEKS", "against EKS")
	for _, c := range []struct {
		name         string
		problem      diffeq.IVP
		order, steps int
		raw          bool
	}{
		{"order 3, N = 1e5", fhn, 3, 1e5, false},
		{"order 3, N = 1e5, textbook bars", fhn, 3, 1e5, true},
		{"order 3, N = 1e5, f costs 10 µs, textbook bars", slowed(fhn, 10*time.Microsecond), 3, 1e5, true},
		{"order 3, N = 1e4, f costs 10 µs", slowed(fhn, 10*time.Microsecond), 3, 1e4, false},
		{"order 2, N = 1e4", fhn, 2, 1e4, false},
	} {
		if !match.MatchString(c.name) {
			continue
		}
		s := diffeq.Settings{Step: fhn.T1 / float64(c.steps), Prior: prior.IWP{Order: c.order}, RawPosterior: c.raw}
		once, _ := timeInference(c.problem, s, smoother.EKS{})
		iterated, iterations := timeInference(c.problem, s, smoother.IEKS{})
		for workers := 2; workers <= max(2, runtime.NumCPU()); workers *= 2 {
			scanned, _ := timeInference(c.problem, s, parallel.IEKS{Workers: workers})
			row(c.name, fmt.Sprint(iterations), duration(once), duration(iterated), fmt.Sprint(workers), duration(scanned),
				fmt.Sprintf("%.2f×", iterated/scanned), fmt.Sprintf("%.2f×", once/scanned))
			if c.order == 2 && workers == 2 {
				defer fmt.Printf("\nAt order 2, two workers take 1/%.0f of the published program's %g s.\n", publishedSeconds/scanned, publishedSeconds)
			}
		}
	}
}

// timeInference times a solve and one look-up, which makes EKS smooth. A solve
// that takes seconds is timed once.
func timeInference(p diffeq.IVP, s diffeq.Settings, inference filter.Inference) (seconds float64, iterations int) {
	s.Inference, seconds = inference, math.Inf(1)
	for start := time.Now(); time.Since(start) < 5*usualBudget; {
		runtime.GC()
		began := time.Now()
		solution := must(diffeq.Solve(context.Background(), p, &s))
		must(solution.At(p.T1 / 2))
		seconds, iterations = min(seconds, time.Since(began).Seconds()), solution.Stats().Iterations
	}
	return seconds, iterations
}

// slowed makes each call of F keep its core busy for the given time.
func slowed(p diffeq.IVP, cost time.Duration) diffeq.IVP {
	f := p.F
	p.F = func(dy []float64, t float64, y []float64) {
		start := time.Now()
		for f(dy, t, y); time.Since(start) < cost; {
		}
	}
	return p
}
