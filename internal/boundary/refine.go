package boundary

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

const (
	// Refinement goes on until the error is this share of the tolerance, unless
	// it stalls before. Each new mesh is laid out for a share of that in turn.
	goalShare, aim = 0.05, 0.3

	// It has stalled after so many meshes that do not halve the error.
	patience = 5

	// No larger relative error is left to the linear error equation to tell.
	largestError = 1e-3

	// An estimate is trusted if the mesh before gave the same solution, to this.
	agreement = 10 * converged
)

// refine iterates the smoother from a rough solution, with a new mesh each time,
// until its estimated error is within the tolerance.
func (s *solver) refine(curve *defect.Curve) (*Result, error) {
	if s.Grid.Steps > 0 {
		return s.onGrid(curve)
	}
	// The quartic terms go with h⁴, and the error with a higher power.
	counts := pieces(roughness(curve, s.scale(curve)), math.Pow(aim*s.goal(), 4/s.power())/10, 4, 0, 16)
	s.resolveTurns(counts, curve.Mesh)
	mesh, reach, milestone := s.remesh(curve.Mesh, counts), 1.0, math.Inf(1)
	var best *pass
	for passes, idle := 1, 0; idle < patience; passes++ {
		if mesh == nil || len(mesh)-1 > s.budget {
			return s.settle(best, errMesh)
		}
		p, err := s.pass(curve.Resample(mesh), reach)
		if err != nil {
			return s.settle(best, err)
		}
		if err := s.checkSensitivity(p); err != nil {
			return nil, err
		}
		counts = s.nextPieces(p, passes)
		if trusted := s.resolveTurns(counts, mesh) && p.moved <= agreement; trusted && p.error <= s.goal() {
			return s.result(p), nil
		} else if trusted && (best == nil || p.excused < best.excused) {
			best = p
		}

		if idle++; p.error < milestone/2 {
			idle, milestone = 0, p.error
		}
		if idle > 0 && best != nil && best.excused <= s.goal() {
			break // what is left is rounding
		}
		if idle > 0 { // a scan's rounding may be what stands in the way
			s.Smoother = smoother.IEKS{}
		}
		if growth := p.error / floats.Max(p.surprises); growth > 1e5 || growth > 1e3 && idle > 0 {
			reach *= 1e-4 // the error grows from where the solution is small
		}
		if p.error < converged {
			curve = p.corrected()
		}
		mesh = s.remesh(mesh, counts)
	}
	return s.settle(best, noConvergence("finer meshes do not reduce the error; the problem may be ill-conditioned or have no solution, or F may not be smooth"))
}

func (s *solver) goal() float64 { return min(goalShare*s.Tolerance.Rel, largestError) }

// power returns that of the intervals' length with which the error goes.
func (s *solver) power() float64 { return float64(s.Prior.Derivatives() + 1) }

// nextPieces returns how to divide each interval, after so many passes, so that all
// are equally rough and the error meets the goal.
func (s *solver) nextPieces(p *pass, passes int) []float64 {
	// The error lies between being the roughest interval's and being a sum over all.
	usual := math.Sqrt(floats.Max(p.surprises) * floats.Sum(p.surprises) / float64(len(p.surprises)))
	gain := max(p.error/s.goal(), 1) / aim
	counts := pieces(slices.Clone(p.surprises), usual/gain, s.power(), 0.7, 4)
	for _, n := range p.peaks {
		if passes > 2 { // a peak that outlasts refinement is of first order
			counts[n] = max(counts[n], min(gain, 8))
		}
	}
	return counts
}

// checkSensitivity refuses a solution that rounding alone moves by more than the
// tolerance. Tolerances near rounding itself are held to a looser standard.
func (s *solver) checkSensitivity(p *pass) error {
	if p.sensitivity <= min(max(s.Tolerance.Rel, 1e-6), largestError) {
		return nil
	}
	return noConvergence("rounding alone moves the solution by %.3g of its size; the problem is ill-conditioned, or has no solution or a continuum of them", p.sensitivity)
}

// settle ends a refinement that has stalled or failed. Its best pass may be
// within the tolerance all the same, or at least have bars that hold.
func (s *solver) settle(best *pass, err error) (*Result, error) {
	switch {
	case best == nil || best.excused > largestError:
		return nil, err
	case best.excused <= s.Tolerance.Rel && Recoverable(err):
		return s.result(best), nil
	}
	return s.result(best), fmt.Errorf("%w (the estimated error came down to %.3g of the solution's size)", err, best.excused)
}

// onGrid iterates the smoother on the user's grid, however large its error.
func (s *solver) onGrid(rough *defect.Curve) (*Result, error) {
	mesh := make([]float64, s.Grid.Steps+1)
	for n := range mesh {
		mesh[n] = s.Grid.Point(n)
	}
	curve := rough.Resample(mesh)
	for passes := 1; ; passes++ {
		p, err := s.pass(curve, 1)
		if err == nil {
			err = s.checkSensitivity(p)
		}
		switch {
		case err != nil:
			return nil, err
		case p.moved > agreement: // the grid is too coarse for the estimate, and the rough solution knows better
			p.e = curve.Plus(-1, p.mean.Values)
			return s.result(p), nil
		case p.moved*p.moved <= max(p.error, 100*linalg.Epsilon) || passes == patience:
			return s.result(p), nil
		}
		curve = p.corrected()
	}
}
