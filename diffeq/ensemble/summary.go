package ensemble

import (
	"math"

	"github.com/probode/probode/diffeq"
)

// A summary holds weighted moments at some times, by Welford's recurrence.
type summary struct {
	dim      int
	cubature bool // the weights are exact, so the variance needs no correction
	counts   []int
	weights  []float64

	// A row for each time: the mean, the weighted sum of squares about it, and the
	// weighted sum of the solver's variances.
	means, squares, variances []float64
}

func newSummary(times, dim int, cubature bool) summary {
	rows := func() []float64 { return make([]float64, times*dim) }
	return summary{dim, cubature, make([]int, times), make([]float64, times), rows(), rows(), rows()}
}

// add takes a path's rows for the first few times. stdDevs may be nil.
func (s *summary) add(weight float64, values, stdDevs []float64) {
	for n := range len(values) / s.dim {
		s.counts[n]++
		s.weights[n] += weight
		share := weight / s.weights[n]
		for j := n * s.dim; j < (n+1)*s.dim; j++ {
			deviation := values[j] - s.means[j]
			s.means[j] += share * deviation
			s.squares[j] += weight * deviation * (values[j] - s.means[j])
		}
	}
	for j, stdDev := range stdDevs {
		s.variances[j] += weight * stdDev * stdDev
	}
}

// scatter returns the variance between the paths at the n-th time.
func (s *summary) scatter(n, i int) float64 {
	variance := s.squares[n*s.dim+i] / s.weights[n]
	if count := float64(s.counts[n]); !s.cubature && count > 1 {
		return variance * count / (count - 1)
	}
	return variance
}

func (s *summary) spread(n int, t float64) Spread {
	vector := func() []float64 { return make([]float64, s.dim) }
	spread := Spread{diffeq.Point{T: t, Mean: vector(), StdDev: vector()}, vector(), vector(), s.counts[n]}
	copy(spread.Mean, s.means[n*s.dim:])
	for i := range s.dim {
		spread.Between[i], spread.Solver[i] = math.Sqrt(s.scatter(n, i)), math.Sqrt(s.variances[n*s.dim+i]/s.weights[n])
		spread.StdDev[i] = math.Hypot(spread.Between[i], spread.Solver[i])
	}
	return spread
}
