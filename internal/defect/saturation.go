package defect

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// saturation notices when the error has grown as large as the solution. The
// linear equation would have it grow for ever, but two solutions on one
// attractor can be no further apart than the attractor is wide.
type saturation struct {
	equation  *measure.Equation
	low, high []float64 // the range of the mean so far
	elapsed   float64

	// These are nil until f has proved nonlinear over the size of the error.
	least    []float64 // the error at that time, below which no limit falls
	limit    []float64
	lostTime []float64 // how long each error has spent over its limit

	probe, near, half, far []float64
}

func newSaturation(equation *measure.Equation, y0 []float64) saturation {
	return saturation{equation: equation, low: slices.Clone(y0), high: slices.Clone(y0)}
}

const (
	// A component whose error has been over its limit for this share of the
	// time is lost for good: if the solution settles later, it may well be in
	// the wrong place. A phase error in a fast jump is over it only briefly.
	lostShare = 0.1

	// A lost component's error is held at this multiple of its limit, and any
	// other at most at the next, which keeps it finite.
	lostMultiple    = 1e2
	largestMultiple = 1e30
)

// update takes in an interval, and returns the largest standard deviation that
// makes sense for each component at its end, or nil while there is no limit.
func (s *saturation) update(in *interval, blind bool) []float64 {
	u, e := in.u.Row(stages-1), in.e.Row(stages)
	s.elapsed += math.Abs(in.h)
	outside := false
	for i, y := range u {
		if y < s.low[i] {
			s.low[i] = y
		} else if y > s.high[i] {
			s.high[i] = y
		}
		outside = outside || math.Abs(e[i]) > (s.high[i]-s.low[i])/4+linearRange*in.size[i]
	}
	if s.limit == nil {
		if !outside || blind || s.linear(in) {
			return nil
		}
		s.least, s.limit, s.lostTime = make([]float64, len(u)), make([]float64, len(u)), make([]float64, len(u))
		for i, v := range in.e.Row(0) {
			s.least[i] = math.Abs(v) + linearRange*in.size[i]
		}
	}

	for i, y := range u {
		// The far end of the range is two standard deviations away.
		s.limit[i] = max((y-s.low[i])/2, (s.high[i]-y)/2, s.least[i])
		if math.Abs(e[i]) > s.limit[i] {
			s.lostTime[i] += math.Abs(in.h)
		}
		switch {
		case s.lostTime[i] > lostShare*s.elapsed && math.Abs(e[i]) > lostMultiple*s.limit[i], math.IsInf(s.lostTime[i], 1):
			s.lostTime[i], e[i] = math.Inf(1), math.Copysign(lostMultiple*s.limit[i], e[i])
		case math.Abs(e[i]) > largestMultiple*s.limit[i]:
			e[i] = math.Copysign(largestMultiple*s.limit[i], e[i])
		}
	}
	return s.limit
}

// linear reports whether f is roughly linear from the mean to the corrected
// mean at the end of the interval. While it is, the error is real however
// large: the mean may have missed an instability altogether.
func (s *saturation) linear(in *interval) bool {
	u, e := in.u.Row(stages-1), in.e.Row(stages)
	if s.probe == nil {
		s.probe, s.near, s.half, s.far = slices.Clone(u), slices.Clone(u), slices.Clone(u), slices.Clone(u)
	}
	for k, value := range [][]float64{s.near, s.half, s.far} {
		for i := range u {
			s.probe[i] = u[i] + float64(k)/2*e[i]
		}
		if s.equation.Eval(value, in.times[stages-1], s.probe) != nil {
			return false
		}
	}
	var slope, bend float64
	for i, size := range in.size {
		scale := size + math.Abs(e[i])
		slope = linalg.Larger(slope, (math.Abs(s.far[i]-s.near[i])+linearRange*math.Abs(s.near[i]))/scale)
		bend = linalg.Larger(bend, math.Abs(s.far[i]-2*s.half[i]+s.near[i])/scale)
	}
	return bend <= slope/20
}
