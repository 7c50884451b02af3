package diffeq

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/smoother"
)

// Point is the posterior at one time. The caller owns the slices.
type Point struct {
	T            float64
	Mean, StdDev []float64
}

// Solution is a Gaussian process over the solution. It is safe for concurrent
// use. Looking up a time takes O(log N) in the number of steps, after a
// backward pass that the first look-up makes.
type Solution struct {
	fit       defect.Fit
	span      span
	saveAt    []float64 // those reached; nil if every step is kept
	crossings []driver.Crossing
	worst     float64
	maxMemory int64
	stats     Stats
}

func newSolution(r *driver.Result, c *driver.Config, stats Stats) *Solution {
	s := &Solution{fit: r.Fit, span: span{c.T0, r.Reached}, crossings: r.Crossings, worst: r.Worst, maxMemory: c.MaxMemory, stats: stats}
	if c.SaveAt != nil {
		whole := span{c.T0, c.T1}
		s.saveAt = c.SaveAt[:sort.Search(len(c.SaveAt), func(i int) bool { return whole.before(r.Reached, c.SaveAt[i]) })]
	}
	return s
}

// locate returns the place of a time at which the solution can be read.
func (s *Solution) locate(t float64) (smoother.Place, error) {
	inside, ok := s.span.clamp(t)
	if !ok {
		return smoother.Place{}, fault.Invalid("t=%g is outside the solution, which runs from %g to %g", t, s.span.from, s.span.to)
	}
	if s.saveAt == nil || inside == s.span.to {
		return s.fit.Posterior.Locate(inside), nil
	}
	after := sort.Search(len(s.saveAt), func(i int) bool { return !s.span.before(s.saveAt[i], t) })
	for _, i := range []int{after, after - 1} {
		if i >= 0 && i < len(s.saveAt) && s.span.same(t, s.saveAt[i]) {
			return s.fit.Posterior.Locate(s.saveAt[i]), nil
		}
	}
	return smoother.Place{}, fault.Invalid("t=%g is not in SaveAt", t)
}

func (s *Solution) dim() int { return s.fit.Dim() }

func (s *Solution) point(k int, at smoother.Place) Point {
	d := s.dim()
	both := make([]float64, 2*d)
	p := Point{at.T, both[:d:d], both[d:]}
	s.fit.Marginal(p.Mean, p.StdDev, k, at)
	return p
}

// At returns the posterior at t. It is an error for t to lie outside the part
// that was solved, or off SaveAt if that was set. At a jump or an action it is
// the state before.
func (s *Solution) At(t float64) (Point, error) { return s.Derivative(0, t) }

// Derivative is like At for the k-th derivative, up to the order of the prior.
func (s *Solution) Derivative(k int, t float64) (Point, error) {
	if order := s.fit.Posterior.Layout().Order + 1 - s.fit.Posterior.Layout().Degree; k < 0 || k > order {
		return Point{}, fault.Invalid("derivative %d is not among the prior's, which go from 0 to %d", k, order)
	}
	at, err := s.locate(t)
	if err != nil {
		return Point{}, err
	}
	return s.point(k, at), nil
}

// ErrorEstimate returns the signed estimate of the true solution less the mean
// at t. Adding it to the mean usually gains a digit or more, but the bars do not
// describe that sum. There is none with RawPosterior.
func (s *Solution) ErrorEstimate(t float64) ([]float64, error) {
	if s.fit.Track == nil {
		return nil, fault.Invalid("RawPosterior turned the error estimate off")
	}
	at, err := s.locate(t)
	if err != nil {
		return nil, err
	}
	mean, signed := make([]float64, s.dim()), make([]float64, s.dim())
	s.fit.Mean(mean, 0, at)
	s.fit.Track.At(signed, make([]float64, s.dim()), mean, 0, at)
	return signed, nil
}

// Cov returns the covariance between the components at t. It refuses a matrix
// larger than Settings.MaxMemory.
func (s *Solution) Cov(t float64) (*mat.SymDense, error) {
	if d := float64(s.dim()); 8*d*d > float64(s.maxMemory) {
		return nil, fault.Invalid("the covariance of %d components needs %.3g bytes, over the limit MaxMemory of %.3g", s.dim(), 8*d*d, float64(s.maxMemory))
	}
	at, err := s.locate(t)
	if err != nil {
		return nil, err
	}
	return s.fit.Cov(at), nil
}

// Final returns the posterior at the last time reached, after any action there.
func (s *Solution) Final() Point {
	return s.point(0, smoother.Place{T: s.span.to, State: len(s.fit.Posterior.States()) - 1})
}

// Points yields the posterior at the grid points, both ends included, or at
// exactly the times of SaveAt if that was set.
func (s *Solution) Points() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for at := range s.places {
			if !yield(s.point(0, at)) {
				return
			}
		}
	}
}

func (s *Solution) places(yield func(smoother.Place) bool) {
	posterior := s.fit.Posterior
	if s.saveAt != nil {
		for _, t := range s.saveAt {
			if !yield(posterior.Locate(t)) {
				return
			}
		}
		return
	}
	states := posterior.States()
	for n := range states {
		if t := states[n].T; !states[n].Inner && (n == 0 || t != states[n-1].T) && !yield(posterior.Settle(n)) {
			return
		}
	}
}

// Sample draws one path, jointly at the given times, which may come in any
// order. It has a row for each time. A nil src is seeded at random.
func (s *Solution) Sample(times []float64, src rand.Source) (*mat.Dense, error) {
	if len(times) == 0 {
		return nil, fault.Invalid("there are no times to sample at")
	}
	places := make([]smoother.Place, len(times))
	for i, t := range times {
		var err error
		if places[i], err = s.locate(t); err != nil {
			return nil, err
		}
	}
	return s.fit.Sample(places, rand.New(cmp.Or[rand.Source](src, rand.NewPCG(rand.Uint64(), rand.Uint64())))), nil
}

// Crossings returns the occurrences of the problem's events, in order.
func (s *Solution) Crossings() []Crossing { return crossings(s.crossings) }

// Stats returns the work that the solve took.
func (s *Solution) Stats() Stats { return s.stats }

// widestBand returns the largest value of two standard deviations over 1+|y|.
// It looks inside the steps too, and just before their ends, where a filter has
// extrapolated furthest.
func (s *Solution) widestBand() float64 {
	widest, previous := 2*s.worst, s.span.from
	look := func(p Point) {
		for i, deviation := range p.StdDev {
			widest = max(widest, 2*deviation/(1+math.Abs(p.Mean[i])))
		}
	}
	for p := range s.Points() {
		look(p)
		for _, fraction := range []float64{0.25, 0.5, 0.75, 0.999} {
			if s.saveAt == nil {
				look(s.point(0, s.fit.Posterior.Locate(previous+fraction*(p.T-previous))))
			}
		}
		previous = p.T
	}
	look(s.Final())
	return widest
}
