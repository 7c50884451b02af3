package defect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// An interval is a step, or a part of one, with the mean of the state on it.
type interval struct {
	h, fraction float64 // its length, and its share of the step
	times       [stages]float64
	u, du       linalg.Matrix // the mean and h times its slope, at the stages
	e           linalg.Matrix // the error at the nodes, of which the first is given
	slope0      []float64     // e' at the first node
	velocity    []float64     // u' there, as the interval before had it
	size        []float64     // of each component
	afterBreak  bool          // f may have changed since the step before
	gentle      bool          // whether the Jacobian is small at both ends of the step
	recent      []float64     // the size of the error lately
	strain      float64       // the largest sum of squares of h·δ/size at a stage
}

// A collocation fills in the error at the stages of an interval.
type collocation interface {
	solve(*interval) error
}

// mostDense is the most components for which the collocation is dense although
// the filter is not.
const mostDense = 12

// newCollocation returns the cheapest that is stable on the filter's steps.
func newCollocation(m *filter.Model, l *filter.Layout, s *system) collocation {
	var rate mat.Matrix
	ioup, exponential := m.Prior.(prior.IOUP)
	if exponential && l.Degree == 1 {
		rate = ioup.Rate
	}
	switch {
	case (m.Linearization == measure.EK0 || m.Linearization == measure.IteratedEK0) && !exponential && !l.FullRank:
		return newExplicit(s)
	case l.Block > 1 || l.FullRank || s.Dim() <= mostDense:
		return newDense(s, m.Noise)
	}
	return newFrozen(s, rate)
}

// A system is the equation as a residual in the state and its slope, whatever
// its form and order.
type system struct {
	*measure.Equation
	tolerance *filter.Tolerance
	at        measure.Point
	moved     []float64
}

func newSystem(e *measure.Equation, tolerance *filter.Tolerance) *system {
	e = e.FirstOrder()
	s := &system{Equation: e, tolerance: tolerance}
	s.at = measure.Point{Arguments: make([]float64, e.Arguments()), Value: make([]float64, e.Dim())}
	return s
}

// evaluate sets s.at to stage j of an interval, with the state moved by c·e.
func (s *system) evaluate(in *interval, j int, c float64, e []float64) error {
	n, at := s.Dim(), &s.at
	at.T = in.times[j]
	if u := in.u.Row(j); c == 0 {
		copy(at.Arguments, u)
	} else {
		linalg.ScaleAndAdd(at.Arguments[:n], c, e, u)
	}
	if s.Implicit() {
		linalg.ScaleTo(at.Arguments[n:], 1/in.h, in.du.Row(j))
	}
	return s.Eval(at.Value, at.T, at.Arguments)
}

// defect writes h times the residual at s.at, which is stage j.
func (s *system) defect(dst []float64, in *interval, j int) {
	if s.Implicit() {
		linalg.ScaleTo(dst, in.h, s.at.Value)
	} else {
		linalg.ScaleAndSubtract(dst, in.h, s.at.Value, in.du.Row(j))
	}
	in.strain = linalg.Larger(in.strain, linalg.SumOfSquaredRatios(dst, in.size))
}

// linearization returns s.at, which is stage j, ready for differences.
func (s *system) linearization(in *interval, j int) *measure.Point {
	n, at := s.Dim(), &s.at
	if at.Sizes == nil {
		at.Sizes = make([]float64, len(at.Arguments))
	}
	filter.ProbeSizes(at.Sizes[:n], in.u.Row(j), in.du.Row(j), s.tolerance.Abs, 1)
	if s.Implicit() {
		filter.RaiseProbes(at.Sizes[:n], s.tolerance.Abs)
		linalg.ScaleTo(at.Sizes[n:], 1/math.Abs(in.h), at.Sizes)
	}
	return at
}

// linearRange is the relative error up to which f is as good as linear in it.
const linearRange = 1e-4

// shrinkage returns the factor that brings an interval's first error into the
// range where f is linear.
func shrinkage(in *interval) float64 {
	relative := linalg.LargestRatio(in.e.Row(0), in.size)
	if relative <= linearRange {
		return 1
	}
	return linearRange * linearRange / relative
}

// errorSlope writes h·(J·e + δ) at stage j of an explicit equation. For a small
// e that takes one evaluation, at the corrected mean.
func (s *system) errorSlope(dst []float64, in *interval, j int, e []float64, shrink float64) error {
	if shrink < 1 {
		if err := s.evaluate(in, j, 0, nil); err != nil {
			return err
		}
		s.moved = append(s.moved[:0], s.at.Value...)
	}
	if err := s.evaluate(in, j, shrink, e); err != nil {
		return err
	}
	for i := 0; i < len(s.moved) && shrink < 1; i++ {
		s.at.Value[i] = s.moved[i] + (s.at.Value[i]-s.moved[i])/shrink
	}
	s.defect(dst, in, j)
	return nil
}

// lag returns the time by which the mean trails the solution, or zero if that
// is nothing beside the step.
//
// Where f does not depend on time, a lag stays what it is, and its share of the
// error is lag·u'. The linear equation would add lag·δ' to that, a term of
// second order which is false, and large in a jump much briefer than the lag.
func (s *system) lag(in *interval) float64 {
	var along, speed float64
	for i, e := range in.e.Row(0) {
		inverse := 1 / in.size[i]
		v := in.h * in.velocity[i] * inverse
		along += v * e * inverse
		speed += v * v
	}
	if math.Abs(along)*in.fraction <= 1e-3*speed || math.Sqrt(speed) < 10*s.tolerance.Rel || s.evaluate(in, 0, 0, nil) != nil {
		return 0
	}
	s.moved = append(s.moved[:0], s.at.Value...)
	if s.Eval(s.moved, in.times[stages-1], s.at.Arguments) != nil || !slices.Equal(s.moved, s.at.Value) {
		return 0
	}
	// u' stands for the solution's slope only where the defect is small beside it.
	// After a break, a defect means that f does depend on time.
	s.defect(s.moved, in, 0)
	if defect := linalg.SumOfSquaredRatios(s.moved, in.size); defect > 0.1*speed || in.afterBreak && defect > 1e-4*speed {
		return 0
	}
	return in.h * along / speed
}

// forcing writes the right side of Σ_k D_jk·w_k - h·J·w_j = h·δ_j - D_j0·w_0 for
// stage j of an explicit equation, where w is the error less the lag's share.
func (s *system) forcing(dst []float64, in *interval, j int, lag float64) error {
	if err := s.evaluate(in, j, 0, nil); err != nil {
		return err
	}
	s.defect(dst, in, j)
	if weight := radau.derivative.At(j+1, 0); !s.Implicit() {
		for i, e := range in.e.Row(0) {
			dst[i] -= weight * (e - lag*in.velocity[i])
		}
	}
	return nil
}

// restore adds the lag's share to the error at the stages.
func restore(in *interval, lag float64) {
	for j := 0; j < stages && lag != 0; j++ {
		linalg.ScaleAndAdd(in.e.Row(j+1), lag/in.h, in.du.Row(j), in.e.Row(j+1))
	}
}
