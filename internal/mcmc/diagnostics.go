package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Diagnose returns the split R-hat and the effective sample size of one quantity,
// given its draws by chain (Gelman and others, Bayesian Data Analysis, 11.4 and
// 11.5). Chains are cut to the shortest. Both are NaN with fewer than four draws.
func Diagnose(chains [][]float64) (rHat, effective float64) {
	n := math.MaxInt
	for _, chain := range chains {
		n = min(n, len(chain)/2)
	}
	if len(chains) == 0 || n < 2 {
		return math.NaN(), math.NaN()
	}
	var halves [][]float64 // less their means
	var means []float64
	for _, chain := range chains {
		for _, half := range [][]float64{chain[:n], chain[n : 2*n]} {
			centred, mean := append([]float64(nil), half...), stat.Mean(half, nil)
			floats.AddConst(-mean, centred)
			halves, means = append(halves, centred), append(means, mean)
		}
	}
	total := float64(n * len(halves))
	covariance := func(lag int) (sum float64) {
		for _, half := range halves {
			sum += floats.Dot(half[lag:], half[:n-lag])
		}
		return sum / total
	}
	within := covariance(0) * float64(n) / float64(n-1)
	pooled := covariance(0) + stat.Variance(means, nil)

	// Geyer's rule: pairs of autocorrelations are positive and fall, until noise takes over.
	time, previous := -1.0, math.Inf(1)
	for lag := 0; lag+1 < min(n, longestLag); lag += 2 {
		pair := min(2-(2*within-covariance(lag)-covariance(lag+1))/pooled, previous)
		if !(pair > 0) {
			break
		}
		time, previous = time+2*pair, pair
	}
	if within == 0 {
		return math.Inf(1), 1
	}
	return math.Sqrt(pooled / within), total / max(time, 1)
}

// longestLag bounds the work for chains that do not mix, which R-hat exposes.
const longestLag = 5000
