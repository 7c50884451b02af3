package sweep

import (
	"math"

	"github.com/probode/probode/internal/fault"
)

// Summary describes the solutions of some cases, which all weigh the same.
type Summary struct {
	Cases, Failed int
	Failure       string // of the failures' messages, the first in alphabetical order

	// Rows has one for each of the model's Times that any case reached.
	Rows []Row
}

// Row describes the cases that reached one time.
type Row struct {
	T     float64
	Cases int
	Mean  []float64

	// Between is the root mean square distance of the cases' means from Mean, and
	// Solver that of their own standard deviations.
	Between, Solver []float64
}

// merge returns the summary of the cases of both. The order matters only to rounding.
func merge(a, b Summary) (Summary, error) {
	if len(a.Rows) < len(b.Rows) {
		a, b = b, a
	}
	both := Summary{a.Cases + b.Cases, a.Failed + b.Failed, min(a.Failure, b.Failure), nil}
	if both.Failure == "" {
		both.Failure = max(a.Failure, b.Failure)
	}
	for n, other := range b.Rows {
		row := a.Rows[n]
		if len(row.Mean) != len(other.Mean) {
			return Summary{}, fault.Invalid("cases of %d and of %d components cannot be combined", len(row.Mean), len(other.Mean))
		}
		both.Rows = append(both.Rows, mergeRows(row, other))
	}
	both.Rows = append(both.Rows, a.Rows[len(b.Rows):]...)
	return both, nil
}

// mergeRows is the pairwise update of Chan, Golub and LeVeque.
func mergeRows(a, b Row) Row {
	both := Row{T: a.T, Cases: a.Cases + b.Cases}
	share := float64(b.Cases) / float64(both.Cases)
	rootA, rootB := math.Sqrt(1-share), math.Sqrt(share)
	for i, mean := range a.Mean {
		gap := b.Mean[i] - mean
		both.Mean = append(both.Mean, mean+share*gap)
		both.Between = append(both.Between, math.Hypot(math.Hypot(rootA*a.Between[i], rootB*b.Between[i]), rootA*rootB*gap))
		both.Solver = append(both.Solver, math.Hypot(rootA*a.Solver[i], rootB*b.Solver[i]))
	}
	return both
}
