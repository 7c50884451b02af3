package defect

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/linalg"
)

// saturation notices when the error has grown as large as the solution. The
// linear equation would have it grow for ever, or shrink again as if the
// solution had never left the true one. In fact two solutions on one attractor
// stay about as far apart as the attractor is wide.
type saturation struct {
	margin               float64   // relative errors below this are no sign of trouble
	low, high, travelled []float64 // the range of the mean so far, and its total variation
	elapsed              float64

	// These are nil until f has proved nonlinear over the size of the error.
	least  []float64 // the error at that time, below which no limit falls
	limit  []float64 // the largest standard deviation that makes sense
	strain []float64 // the mean of (e/limit)², each at most 1, over the last swing of the solution
	lost   int

	near, half, far []float64
}

func newSaturation(relTol float64, y0 []float64) saturation {
	return saturation{
		margin: min(max(100*relTol, 1e-3), 0.1),
		low:    slices.Clone(y0), high: slices.Clone(y0), travelled: make([]float64, len(y0)),
	}
}

const (
	// A component under this strain is lost for good: if the solution settles
	// later, it may well be in the wrong place. A phase error in a fast jump
	// reaches the limit too, but far too briefly.
	breakingStrain = 0.04

	// The components under this strain at that moment go with it.
	sharedStrain = 2e-3

	// Errors are cut off at this multiple of the limit, to stay finite.
	largestMultiple = 1e30
)

// total reports whether every component is lost.
func (s *saturation) total() bool { return s.lost == len(s.low) }

// update takes in an interval, and sets the limits at its end if there are any.
// It raises the recent error of lost components to their limit. The equation is
// nil if it may not be called.
func (s *saturation) update(in *interval, recent []float64, equation *system) {
	u, du, e := in.u.Row(stages-1), in.du.Row(stages-1), in.e.Row(stages)
	s.elapsed += math.Abs(in.h)
	large := travel(s.low, s.high, s.travelled, u, du, e, in.size) > 0
	if s.limit == nil {
		if !large || equation == nil || s.linear(in, equation) {
			return
		}
		s.least, s.limit, s.strain = make([]float64, len(u)), make([]float64, len(u)), make([]float64, len(u))
		for i, v := range in.e.Row(0) {
			s.least[i] = math.Abs(v) + s.margin*in.size[i]
		}
	}

	broke := false
	for i, y := range u {
		// The far end of the range is two standard deviations away.
		s.limit[i] = max((y-s.low[i])/2, (s.high[i]-y)/2, s.least[i])
		if s.strain[i] <= 1 {
			swing := s.elapsed * min(1, 2*s.limit[i]/s.travelled[i])
			ratio := min(1, math.Abs(e[i])/s.limit[i])
			s.strain[i] += min(1, math.Abs(in.h)/swing) * (ratio*ratio - s.strain[i])
			broke = broke || s.strain[i] > breakingStrain
		}
	}
	for i, limit := range s.limit {
		if broke && s.strain[i] > sharedStrain && s.strain[i] <= 1 {
			s.strain[i] = math.Inf(1)
			s.lost++
		}
		bound := largestMultiple * limit
		if s.strain[i] > 1 {
			bound, recent[i] = limit, 3*limit
		}
		e[i] = max(-bound, min(bound, e[i]))
	}
}

// linear reports whether f is roughly linear from the mean to the corrected
// mean at the end of the interval. While it is, the error is real however
// large: the mean may have missed an instability altogether.
func (s *saturation) linear(in *interval, equation *system) bool {
	e := in.e.Row(stages)
	for k, value := range []*[]float64{&s.near, &s.half, &s.far} {
		if equation.evaluate(in, stages-1, float64(k)/2, e) != nil {
			return false
		}
		*value = append((*value)[:0], equation.at.Value...)
	}
	var slope, bend float64
	for i, size := range in.size {
		scale := size + math.Abs(e[i])
		slope = linalg.Larger(slope, (math.Abs(s.far[i]-s.near[i])+linearRange*math.Abs(s.near[i]))/scale)
		bend = linalg.Larger(bend, math.Abs(s.far[i]-2*s.half[i]+s.near[i])/scale)
	}
	return bend <= slope/50
}

func (s *saturation) clone() saturation {
	clone := *s
	for _, vector := range []*[]float64{&clone.low, &clone.high, &clone.travelled, &clone.least, &clone.limit, &clone.strain} {
		*vector = slices.Clone(*vector)
	}
	clone.near, clone.half, clone.far = nil, nil, nil
	return clone
}
