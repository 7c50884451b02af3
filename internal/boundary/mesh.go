package boundary

import (
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
)

// grading is the most by which an interval's length may differ from its
// neighbour's, relative to their distance. A prior of high order needs that to
// be modest.
const grading = 0.2

// pieces turns each interval's roughness, which goes with the given power of its
// length, into the number of pieces that bring it to the goal, within bounds.
func pieces(roughness []float64, goal, power, least, most float64) []float64 {
	for n, r := range roughness {
		roughness[n] = min(max(math.Exp(math.Log(r/goal)/power), least), most)
	}
	return roughness
}

// remesh returns a graded mesh that has about pieces[n] intervals, which may be
// less than one, in the place of the n-th. It returns nil if that is too many.
func (s *solver) remesh(mesh, pieces []float64) []float64 {
	length := func(n int) float64 { return math.Abs(mesh[n+1] - mesh[n]) }
	last := len(pieces)

	// The wanted length is linear between its values at the old points.
	wanted := make([]float64, last+1)
	wanted[0] = s.MaxStep
	for n, count := range pieces {
		h := max(length(n)/count, 16*filter.SmallestStep(max(math.Abs(mesh[n]), math.Abs(mesh[n+1]))))
		wanted[n] = min(wanted[n], h)
		wanted[n+1] = min(s.MaxStep, h, wanted[n]+grading*length(n))
	}
	for n := last - 1; n >= 0; n-- {
		wanted[n] = min(wanted[n], wanted[n+1]+grading*length(n))
	}

	// before[n] is the integral of 1/wanted up to the n-th point.
	before, growth := make([]float64, last+1), make([]float64, last)
	for n := range last {
		growth[n] = math.Log(wanted[n+1]/wanted[n]) + 1e-300
		before[n+1] = before[n] + length(n)/wanted[n]*growth[n]/math.Expm1(growth[n])
	}
	intervals := math.Ceil(before[last] - 1e-9)
	if !(intervals <= float64(s.mostIntervals)) {
		return nil
	}
	fresh := append(make([]float64, 0, int(intervals)+1), mesh[0])
	for k, n := 1.0, 0; k < intervals; k++ {
		place := k / intervals * before[last]
		for before[n+1] < place {
			n++
		}
		share := (place - before[n]) / (before[n+1] - before[n])
		fresh = append(fresh, mesh[n]+(mesh[n+1]-mesh[n])*(math.Expm1(share*growth[n])/math.Expm1(growth[n])))
	}
	return append(fresh, mesh[last])
}

// resolveTurns raises the pieces around each point where the flow turns from
// contracting to expanding, by the Jacobians last found on the mesh. It reports
// whether the mesh resolves them all already.
//
// An error made there may grow towards both ends, so that the problem is
// ill-conditioned although its solution is smooth (Ackerberg and O'Malley 1970).
// Collocation on long intervals understates that growth, and would not notice.
func (s *solver) resolveTurns(pieces, mesh []float64) (resolved bool) {
	const (
		followed = 50 // e-folds on each side, beyond which rounding shows any such growth
		each     = 4  // e-folds in one interval
	)
	growth := func(n, end int) float64 {
		return (mesh[n+1] - mesh[n]) * s.equation.Divergence((n+end)*defect.PointsPerInterval)
	}
	resolved = true
	for turn := range pieces {
		if !(growth(turn, 0) < 0 && growth(turn, 1) >= 0) {
			continue
		}
		for _, direction := range []int{-1, 1} {
			for n, total := turn, 0.0; n >= 0 && n < len(pieces) && total >= 0 && total < followed; n += direction {
				folds := float64(direction) * growth(n, (1+direction)/2)
				pieces[n] = max(pieces[n], min(folds/each, 16))
				resolved, total = resolved && folds < 3*each, total+folds
			}
		}
	}
	return resolved
}
