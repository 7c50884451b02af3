package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
)

func init() { sections["boundary"], sections["mesh"] = timeBoundary, timeMesh }

// timeBoundary times the problems of Cash and Mazzia from their stated guess, at
// the default tolerance and at a loose one. The error is the largest in y over
// 1001 even points.
func timeBoundary() {
	header("problem", "ε", "intervals", "error", "time", "error at RelTol 1e-3", "time")
	for level, set := range [][]problems.BVP{problems.CashMazzia(0.1), problems.CashMazziaHard()} {
		for _, p := range set {
			if !match.MatchString(p.Name) {
				continue
			}
			cells, truth := []string{p.Name, []string{"0.1", "hard"}[level]}, p.Exact
			if truth == nil {
				truth = firstComponent(solveBoundary(p, &diffeq.Settings{RelTol: 1e-11}))
			}
			for _, s := range []*diffeq.Settings{nil, {RelTol: 1e-3}} {
				var sol *diffeq.Solution
				seconds := fastest(30*time.Millisecond, func() { sol = solveBoundary(p, s) })
				if s == nil {
					cells = append(cells, fmt.Sprint(sol.Stats().Steps))
				}
				var worst float64
				for i := range 1001 {
					t := p.T0 + (p.T1-p.T0)*float64(i)/1000
					worst = max(worst, math.Abs(firstComponent(sol)(t)-truth(t)))
				}
				cells = append(cells, fmt.Sprintf("%.1e", worst), duration(seconds))
			}
			row(cells...)
		}
	}
}

// timeMesh times one nonlinear problem on ever finer fixed meshes.
func timeMesh() {
	header("intervals", "time", "against a tenth of the mesh")
	before := 0.0
	for intervals := 100; intervals <= 100_000; intervals *= 10 {
		seconds := fastest(5*usualBudget, func() { solveBoundary(problems.Bratu(1), &diffeq.Settings{Step: 1 / float64(intervals)}) })
		growth := ""
		if before > 0 {
			growth = times(seconds / before)
		}
		row(fmt.Sprint(intervals), duration(seconds), growth)
		before = seconds
	}
}

// solveBoundary solves, and reads the solution once so that none of its work is left.
func solveBoundary(p problems.BVP, s *diffeq.Settings) *diffeq.Solution {
	sol := must(diffeq.Solve(context.Background(), p.BVP, s))
	must(sol.At((p.T0 + p.T1) / 2))
	return sol
}

func firstComponent(sol *diffeq.Solution) func(t float64) float64 {
	return func(t float64) float64 { return must(sol.At(t)).Mean[0] }
}
