package goode

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/stream"
)

// Solution is a Gaussian process over the solution. It is safe for concurrent use.
type Solution struct {
	regression
	values, estimate         *defect.Curve // the mean, and its estimated error
	amplitude, relativeError float64
	iterations               int
}

// LengthScale returns the one that was given or chosen.
func (s *Solution) LengthScale() float64 { return s.lengthScale }

// Amplitude returns the one that was given or calibrated.
func (s *Solution) Amplitude() float64 { return s.amplitude }

// LogLikelihood returns that of the last linearised conditions, at amplitude 1.
func (s *Solution) LogLikelihood() float64 { return s.logLikelihood }

// Iterations returns the number of linearisations at the solution's length-scale.
func (s *Solution) Iterations() int { return s.iterations }

// calibrate sets the amplitude to the ratio of the estimated error to the standard
// deviation, both in the root mean square over the span. Over the components it
// takes the geometric mean.
func (s *Solution) calibrate() {
	d := s.values.Values.Cols
	errors, variances := make([]float64, d), make([]float64, d)
	s.amplitude = 1                                              // while the deviations are read
	for point := 0; point < s.estimate.Values.Rows; point += 2 { // the nodes, and halfway between
		for i, deviation := range s.point(s.estimate.Time(point)).StdDev {
			errors[i], variances[i] = math.Hypot(errors[i], s.estimate.Values.At(point, i)), variances[i]+deviation*deviation
		}
	}
	var logs, counted float64
	for i, e := range errors {
		if e > 0 {
			logs, counted = logs+math.Log(e/math.Sqrt(variances[i])), counted+1
		}
	}
	if s.amplitude = 0; counted > 0 {
		s.amplitude = math.Exp(logs / counted)
	}
}

func (s *Solution) check(times ...float64) error {
	a, b := s.nodes[0], s.nodes[len(s.nodes)-1]
	slack := filter.SmallestStep(max(math.Abs(a), math.Abs(b)))
	for _, t := range times {
		if !(t >= min(a, b)-slack && t <= max(a, b)+slack) {
			return fault.Invalid("t=%g is outside the solution, which runs from %g to %g", t, a, b)
		}
	}
	if size := len(times) * s.values.Values.Cols; size == 0 || size > largestMatrix {
		return fault.Invalid("%d times make %d values: there must be from 1 to %d", len(times), size, largestMatrix)
	}
	return nil
}

func (s *Solution) point(t float64) diffeq.Point {
	d, cov := s.values.Values.Cols, s.cov([]float64{t})
	p := diffeq.Point{T: t, Mean: make([]float64, d), StdDev: make([]float64, d)}
	s.addMean(p.Mean, 0, s.correlations(t))
	for i := range d { // what is left of the prior's variance is known only to its rounding
		p.StdDev[i] = s.amplitude * math.Sqrt(max(cov.At(i, i), linalg.Epsilon*s.components.At(i, i)))
	}
	return p
}

// At returns the posterior at t.
func (s *Solution) At(t float64) (diffeq.Point, error) {
	if err := s.check(t); err != nil {
		return diffeq.Point{}, err
	}
	return s.point(t), nil
}

// Points yields the posterior at the nodes.
func (s *Solution) Points() iter.Seq[diffeq.Point] {
	return func(yield func(diffeq.Point) bool) {
		for _, t := range s.nodes {
			if !yield(s.point(t)) {
				return
			}
		}
	}
}

// Cov returns the joint covariance of the states at the given times, one state
// after another. They may have 2000 values together.
func (s *Solution) Cov(times ...float64) (*mat.SymDense, error) {
	if err := s.check(times...); err != nil {
		return nil, err
	}
	cov := s.cov(times)
	cov.ScaleSym(s.amplitude*s.amplitude, cov)
	return cov, nil
}

// Sample draws one path, jointly at the given times, within the limit of Cov. It
// has a row for each time. A nil src is seeded at random.
func (s *Solution) Sample(times []float64, src rand.Source) (*mat.Dense, error) {
	cov, err := s.Cov(times...)
	if err != nil {
		return nil, err
	}
	// The covariance of a smooth process is singular to rounding.
	var eigen mat.EigenSym
	if !eigen.Factorize(cov, true) {
		return nil, fmt.Errorf("%w: the covariance could not be diagonalised", fault.ErrNoConvergence)
	}
	rng, sources := stream.From(src), eigen.Values(nil)
	for i, variance := range sources {
		sources[i] = math.Sqrt(max(variance, 0)) * rng.NormFloat64()
	}
	var deviation mat.VecDense
	deviation.MulVec(eigen.RawQ(), mat.NewVecDense(len(sources), sources))
	path := mat.NewDense(len(times), s.values.Values.Cols, deviation.RawVector().Data)
	for n, t := range times {
		s.addMean(path.RawRowView(n), 0, s.correlations(t))
	}
	return path, nil
}
