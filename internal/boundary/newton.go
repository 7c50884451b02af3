package boundary

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/linalg"
)

const (
	// A curve is resolved once its quartic terms are this share of its size.
	resolved = 0.02

	// Newton's method has converged at a step of this share of the size.
	converged = 1e-3

	leastDamping = 1e-4

	// A step that this many meshes in a row do not resolve is taken as it is.
	mostRefinements = 8
)

// An attempt is one run of Newton's method.
type attempt struct {
	steps int
	work  int // the intervals of all its meshes together, unless the first is already fine

	// reckless takes every step whole that stays in the domain. On a convex problem
	// that converges even where each step seems to make matters worse.
	reckless bool
}

// newton returns a resolved curve that solves the collocation equations.
//
// The mesh must resolve the full step before any of it is taken. The iteration
// thus follows Newton's method on the differential equation itself, and is not
// drawn to the spurious solutions of a coarse mesh.
func (s *solver) newton(u *defect.Curve, a attempt) (*defect.Curve, error) {
	damping, refinements, reserve := 1.0, 0, max(s.budget-max(a.work, 2*a.steps*u.Intervals()), s.budget/2)
	for err := s.equation.Evaluate(s.ctx, u); ; {
		if err != nil {
			return nil, err
		}
		var step *defect.Curve
		if step, err = s.correction(u, nil, s.units(u)); err != nil {
			return nil, err
		}
		full := u.Plus(1, step)
		scale := s.scale(full)
		rough := roughness(full, scale)
		size, _ := relative(step, full, scale)
		switch worst := floats.Max(rough); {
		case worst <= resolved && size <= converged:
			return full, nil
		case worst > max(resolved, size/4) && refinements < mostRefinements || size <= converged:
			if refinements++; size <= converged {
				u = full
			}
			mesh := s.remesh(u.Mesh, pieces(rough, resolved/8, 4, 0.5, 4))
			if mesh == nil || s.budget-len(mesh) < reserve {
				return nil, errMesh
			}
			if refinements > 3*mostRefinements {
				return nil, errStalled
			}
			u = u.Resample(mesh)
			err = s.equation.Evaluate(s.ctx, u)
		case a.steps == 0:
			return nil, errStalled
		case s.budget < reserve:
			return nil, errMesh
		default:
			a.steps, refinements = a.steps-1, 0
			u, damping, err = s.damp(u, step, min(1, 4*damping), a.reckless)
		}
	}
}

// roughness returns, for each interval, the largest quartic term of u beside its size.
func roughness(u *defect.Curve, scale []float64) []float64 {
	rough, terms := make([]float64, u.Intervals()), make([]float64, len(scale))
	for n := range rough {
		u.Coefficient(terms, defect.PointsPerInterval, n)
		rough[n] = largestTerm(terms, u.Middle(n), scale)
	}
	return rough
}

func largestTerm(terms, y, scale []float64) (largest float64) {
	for i, term := range terms {
		largest = linalg.Larger(largest, math.Abs(term)/(math.Abs(y[i])+scale[i]))
	}
	return largest
}

// units is scale, but 1 at least for a component that is still zero throughout.
func (s *solver) units(u *defect.Curve) []float64 {
	scale := s.scale(u)
	for i, typical := range u.Typical() {
		if typical == 0 {
			scale[i] = max(scale[i], 1)
		}
	}
	return scale
}

// damp takes a share of Newton's step, no more than the one given, after which
// the same Jacobians call for a shorter step (Deuflhard's natural monotonicity
// test). It leaves the new curve evaluated.
func (s *solver) damp(u, step *defect.Curve, share float64, reckless bool) (*defect.Curve, float64, error) {
	scale := s.scale(u)
	floats.Add(scale, step.Typical())

	// A component that neither curve has stirred offers no size to judge it by.
	judged, largest := append([]float64(nil), scale...), floats.Max(scale)
	for i, typical := range u.Plus(1, step).Typical() {
		if typical <= linalg.Epsilon*largest {
			judged[i] = math.Inf(1)
		}
	}
	_, length := relative(step, u, judged)
	for share >= leastDamping {
		trial, cut := u.Plus(share, step), 0.25
		s.budget -= u.Intervals()
		switch err := s.equation.Evaluate(s.ctx, trial); {
		case err == nil && (reckless || length == 0):
			return trial, share, nil
		case err == nil:
			next, err := s.equation.Solve(s.ctx, trial, nil, scale)
			if err != nil { // if that is the context's, the next evaluation says so
				break
			}
			if _, after := relative(next, u, judged); after <= (1-share/4)*length {
				return trial, share, nil
			}
			_, bend := relative(next.Plus(share-1, step), u, judged)
			cut = min(max(share*length/(2*bend), 0.25), 0.5)
		case !Recoverable(err):
			return nil, 0, err
		}
		share *= cut
	}
	return nil, 0, errStalled
}
