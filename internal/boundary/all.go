package boundary

import (
	"context"
	"errors"
	"slices"

	"github.com/probode/probode/internal/defect"
)

const (
	// searchGuesses is how many SolveAll invents.
	searchGuesses = 96

	// Rough solutions that differ by less than this share of their size are one.
	distinct = 3 * converged
)

// SolveAll returns the distinct solutions that Newton's method reaches from the
// problem's own start, from the given guesses and from invented ones, in that
// order. Each meets the tolerance. The error tells of any that did not, or else
// why none was found.
func SolveAll(ctx context.Context, p *Problem, guesses []Guess) ([]*Result, error) {
	var (
		found    []*defect.Curve
		results  []*Result
		units    []float64
		failures error
		first    error
	)
	for n := range 1 + len(guesses) + searchGuesses {
		own := *p
		s := newSolver(ctx, &own)
		var curve *defect.Curve
		var err error
		switch invented := n - 1 - len(guesses); {
		case n == 0:
			curve, first = s.find()
			err = first
		case invented < 0:
			s.Guess, s.GuessMesh = guesses[n-1], nil
			curve, err = s.find()
		case invented%2 == 0:
			curve, err = s.try(s.invent(invented/2, nil))
		default:
			curve, err = s.try(s.invent((searchGuesses+invented)/2, units))
		}
		if err != nil && !Recoverable(err) {
			return results, err
		}
		if err != nil || slices.ContainsFunc(found, func(known *defect.Curve) bool { return s.same(curve, known) }) {
			continue
		}

		if found = append(found, curve); units == nil {
			units = s.units(curve)
		}
		result, err := s.refine(curve)
		if err == nil {
			results = append(results, result)
		} else if failures = errors.Join(failures, err); !Recoverable(err) {
			break
		}
	}
	if found == nil {
		return nil, first
	}
	return results, failures
}

func (s *solver) same(a, b *defect.Curve) bool {
	difference, _ := relative(a.Plus(-1, b.Resample(a.Mesh)), a, s.scale(a))
	return difference < distinct
}
