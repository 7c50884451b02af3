package defect

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Fit is the posterior that users read. It keeps the mean and the correlations
// of the textbook posterior, and stretches each component's deviation, time by
// time, to the standard deviation that the track gives. It is thus still a
// Gaussian process, and its bars need no covariance pass.
type Fit struct {
	Posterior *smoother.Posterior
	Track     *Track  // nil leaves the textbook posterior
	Scale     float64 // of the textbook standard deviations
}

// Marginal writes the mean and the standard deviation of the k-th derivative.
func (f *Fit) Marginal(mean, stdDev []float64, k int, at smoother.Place) {
	if f.Track != nil {
		f.Error(mean, make([]float64, len(mean)), stdDev, k, at)
		return
	}
	f.mean(mean, k, at)
	factor, unit := f.Posterior.Factor(k, at)
	f.rowNorms(stdDev, &factor)
	floats.Scale(unit*f.Scale, stdDev)
	smoother.Unscale(stdDev, k, max(f.Posterior.Step(at), -f.Posterior.Step(at)))
}

func (f *Fit) mean(dst []float64, k int, at smoother.Place) {
	f.Posterior.Mean(dst, k, at)
	smoother.Unscale(dst, k, f.Posterior.Step(at))
}

// Error is Marginal with the signed estimate of the mean's error. It needs a track.
func (f *Fit) Error(mean, signed, stdDev []float64, k int, at smoother.Place) {
	f.mean(mean, k, at)
	f.Track.At(signed, stdDev, mean, k, at.T)
}

// rowNorms writes each component's standard deviation, in the factor's unit.
func (f *Fit) rowNorms(dst []float64, factor *linalg.Matrix) {
	copies := len(dst) / factor.Rows
	for row := range factor.Rows {
		norm := linalg.Norm(factor.Row(row))
		for i := range copies {
			dst[row*copies+i] = norm
		}
	}
}

// stretch returns the mean, the textbook factor, and what multiplies each of
// its components to give the reported posterior.
func (f *Fit) stretch(at smoother.Place) (mean, stretch []float64, factor linalg.Matrix, unit float64) {
	d := f.Posterior.Layout().Dim()
	mean, stretch = make([]float64, d), make([]float64, d)
	f.Marginal(mean, stretch, 0, at)
	factor, unit = f.Posterior.Factor(0, at)
	norms := make([]float64, d)
	f.rowNorms(norms, &factor)
	for i, norm := range norms {
		if norm > 0 {
			stretch[i] /= norm
		}
	}
	return mean, stretch, factor, unit
}

// Cov returns the covariance of y.
func (f *Fit) Cov(at smoother.Place) *mat.SymDense {
	_, stretch, factor, _ := f.stretch(at)
	cov, copies := mat.NewSymDense(len(stretch), nil), len(stretch)/factor.Rows
	for i := range stretch {
		for j := i; j < len(stretch); j += copies {
			cov.SetSym(i, j, stretch[i]*floats.Dot(factor.Row(i/copies), factor.Row(j/copies))*stretch[j])
		}
	}
	return cov
}

// Sample returns one joint draw of y, with a row for each place.
func (f *Fit) Sample(places []smoother.Place, rng *rand.Rand) *mat.Dense {
	d := f.Posterior.Layout().Dim()
	path := linalg.View(make([]float64, len(places)*d), len(places), d)
	f.Posterior.Deviations(&path, places, rng)
	for n, at := range places {
		mean, stretch, _, unit := f.stretch(at)
		for i, deviation := range path.Row(n) {
			path.Set(n, i, mean[i]+deviation/unit*stretch[i])
		}
	}
	return path.Dense()
}
