package defect

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/law"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Fit is the posterior that users read. It keeps the mean and the correlations
// of the textbook posterior, and stretches each component's deviation, time by
// time, to the standard deviation that the track gives. It is thus still a
// Gaussian process, and its bars need no covariance pass.
type Fit struct {
	Posterior *smoother.Posterior
	Scale     []float64 // of the textbook standard deviations: one for all components, or one each
	Track     *Track    // nil leaves the textbook posterior

	// Measured says that the textbook posterior carries the uncertainty of data
	// or of the model, to which the track's is added.
	Measured bool

	Projection *law.Projection // nil if there are no laws
}

// Dim returns the number of components of the state.
func (f *Fit) Dim() int { return f.Posterior.Layout().Degree * f.Posterior.Layout().Dim() }

// Mean writes the mean of the state's k-th derivative.
func (f *Fit) Mean(dst []float64, k int, at smoother.Place) {
	l := f.Posterior.Layout()
	for j := range l.Degree {
		f.Posterior.Mean(dst[j*l.Dim():], k+j, at)
	}
	if k == 0 && f.Projection != nil {
		f.Projection.Correct(dst, at)
	}
}

// Marginal writes the mean and the standard deviation of the k-th derivative.
func (f *Fit) Marginal(mean, stdDev []float64, k int, at smoother.Place) {
	f.Mean(mean, k, at)
	switch {
	case k == 0 && f.linear(at) != nil:
		factor := f.spread(mean, at).lawful()
		for i := range stdDev {
			stdDev[i] = max(linalg.Norm(factor.Row(i)), 4*linalg.Epsilon*math.Abs(mean[i]))
		}
	case f.Track != nil && !f.Measured:
		f.Track.At(stdDev, stdDev, mean, k, at)
	default:
		factor, unit := f.Posterior.Factor(k, f.Posterior.Layout().Degree, at)
		rowNorms(stdDev, &factor)
		f.fitted(stdDev, unit, mean, k, at)
	}
}

func (f *Fit) linear(at smoother.Place) *linalg.Matrix {
	if f.Projection == nil || f.Track == nil { // the textbook covariance keeps the laws by itself
		return nil
	}
	return f.Projection.Linear(at)
}

// rowNorms writes each component's standard deviation, in the factor's unit.
func rowNorms(dst []float64, factor *linalg.Matrix) {
	copies := len(dst) / factor.Rows
	for row := range factor.Rows {
		linalg.Fill(dst[row*copies:][:copies], linalg.Norm(factor.Row(row)))
	}
}

// fitted turns the norms of a textbook factor's rows into the reported deviations.
func (f *Fit) fitted(norms []float64, unit float64, mean []float64, k int, at smoother.Place) {
	if f.Track != nil && !f.Measured {
		f.Track.At(norms, norms, mean, k, at)
		return
	}
	if len(f.Scale) == 1 {
		linalg.ScaleTo(norms, unit*f.Scale[0], norms)
	} else {
		for i := range norms {
			norms[i] *= unit * f.Scale[i%len(f.Scale)]
		}
	}
	if f.Track != nil {
		numerical := make([]float64, len(norms))
		f.Track.At(numerical, numerical, mean, k, at)
		for i, deviation := range numerical {
			norms[i] = math.Hypot(norms[i], deviation)
		}
	}
}

// A spread is how the state's deviation at one place is made from the textbook's.
type spread struct {
	factor  linalg.Matrix // the textbook's
	unit    float64
	stretch []float64 // of each component, from that unit

	// Stretching breaks linear laws, which the least change then mends.
	laws  *linalg.Matrix
	least *law.LeastChange
}

func (f *Fit) spread(mean []float64, at smoother.Place) *spread {
	s := &spread{stretch: make([]float64, len(mean)), laws: f.linear(at)}
	s.factor, s.unit = f.Posterior.Factor(0, f.Posterior.Layout().Degree, at)
	norms, deviations := s.stretch, make([]float64, len(mean))
	rowNorms(norms, &s.factor)
	copy(deviations, norms)
	f.fitted(deviations, s.unit, mean, 0, at)
	for i, norm := range norms {
		if norm > 0 {
			s.stretch[i] = deviations[i] / norm
		}
	}
	if s.laws != nil {
		s.least = law.NewLeastChange(s.laws, deviations)
	}
	return s
}

// apply turns a textbook deviation, in the factor's unit, into a reported one.
func (s *spread) apply(deviation []float64) {
	floats.Mul(deviation, s.stretch)
	if s.laws == nil {
		return
	}
	broken := make([]float64, s.laws.Rows)
	for i := range broken {
		broken[i] = floats.Dot(s.laws.Row(i), deviation)
	}
	floats.Add(deviation, s.least.Undo(broken))
}

// lawful returns the reported factor, for a dense layout.
func (s *spread) lawful() *linalg.Matrix {
	factor, column := s.factor.Dense(), make([]float64, s.factor.Rows)
	for j := range s.factor.Cols {
		s.apply(mat.Col(column, j, factor))
		factor.SetCol(j, column)
	}
	return &s.factor
}

// Cov returns the covariance of the state.
func (f *Fit) Cov(at smoother.Place) *mat.SymDense {
	l, mean := f.Posterior.Layout(), make([]float64, f.Dim())
	f.Mean(mean, 0, at)
	s, cov := f.spread(mean, at), mat.NewSymDense(f.Dim(), nil)
	if s.laws != nil {
		cov.SymOuterK(1, s.lawful().Dense())
		return cov
	}
	// Only the rows of one group and one copy are correlated.
	for i, stretch := range s.stretch {
		for j := i; j < len(mean); j += l.Copies * l.Groups {
			cov.SetSym(i, j, stretch*floats.Dot(s.factor.Row(i/l.Copies), s.factor.Row(j/l.Copies))*s.stretch[j])
		}
	}
	return cov
}

// Sample returns one joint draw of the state, with a row for each place.
func (f *Fit) Sample(places []smoother.Place, rng *rand.Rand) *mat.Dense {
	d := f.Dim()
	path, mean := linalg.View(make([]float64, len(places)*d), len(places), d), make([]float64, d)
	f.Posterior.Deviations(&path, places, rng)
	for n, at := range places {
		f.Mean(mean, 0, at)
		deviation := path.Row(n)
		if f.Track == nil { // the factor would only cancel
			f.fitted(deviation, 1, mean, 0, at)
		} else {
			s := f.spread(mean, at)
			floats.Scale(1/s.unit, deviation)
			s.apply(deviation)
		}
		floats.Add(deviation, mean)
	}
	return path.Dense()
}
