package diffeq

import (
	"math"

	"github.com/probode/probode/filter"
)

// A span is the time that a solve covers, in either direction.
type span struct{ from, to float64 }

// before reports whether the solve passes a before b.
func (s span) before(a, b float64) bool {
	if s.to < s.from {
		return a > b
	}
	return a < b
}

// same reports whether two times differ by rounding alone, as 3×0.1 and 0.3 do.
func (s span) same(a, b float64) bool {
	return finite(b) && math.Abs(a-b) <= filter.SmallestStep(max(math.Abs(b), math.Abs(s.from)))
}

// clamp returns t, or the end that it lies beyond by rounding alone.
func (s span) clamp(t float64) (inside float64, ok bool) {
	inside = max(min(s.from, s.to), min(max(s.from, s.to), t))
	return inside, s.same(t, inside)
}
