package main

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// fastest returns the least time in seconds that work took, over as many runs
// as fit the budget and at least two.
func fastest(budget time.Duration, work func()) float64 {
	best := math.Inf(1)
	for runs, start := 0, time.Now(); runs < 2 || time.Since(start) < budget; runs++ {
		began := time.Now()
		work()
		best = min(best, time.Since(began).Seconds())
	}
	return best
}

// usualBudget is long enough to meet a quiet moment of the machine.
const usualBudget = 200 * time.Millisecond

// duration formats seconds to three digits.
func duration(seconds float64) string {
	switch {
	case seconds < 0.9995e-3:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

// header begins a Markdown table.
func header(columns ...string) {
	row(columns...)
	fmt.Println("|" + strings.Repeat("---|", len(columns)))
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func times(ratio float64) string { return fmt.Sprintf("%.1f×", ratio) }
