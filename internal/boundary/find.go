package boundary

import (
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

const (
	// ownGuesses is how many a problem without one is given, once zero has failed.
	ownGuesses = 12

	// The work of an attempt, and of one from a guess that may well be useless. A
	// start that leads nowhere would refine its mesh for ever.
	usualWork, briefWork = 30_000, 3000
)

// find returns a rough solution by the first means that works.
func (s *solver) find() (*defect.Curve, error) {
	start, err := s.resolve(s.Guess, s.GuessMesh)
	if err != nil {
		return nil, err
	}
	u, first := s.newton(start, attempt{steps: 40, work: usualWork})
	if err = first; Recoverable(err) {
		u, err = s.newton(start, attempt{steps: 100, work: usualWork, reckless: true})
	}
	if Recoverable(err) {
		u, err = s.continuation(start)
	}
	for n := 0; n < ownGuesses && s.Guess == nil && Recoverable(err); n++ {
		if errors.Is(first, fault.ErrNotFinite) { // zero may only have been outside the domain
			first = err
		}
		u, err = s.try(s.invent(n, nil))
	}
	switch {
	case !Recoverable(err):
		return u, err
	case errors.Is(first, errMesh):
		return s.newton(start, attempt{steps: 40, work: s.budget})
	}
	return nil, first
}

// try gives Newton's method a brief run from a guess.
func (s *solver) try(guess Guess) (*defect.Curve, error) {
	start, err := s.resolve(guess, nil)
	if err != nil {
		return nil, err
	}
	return s.newton(start, attempt{steps: 25, work: briefWork})
}

// Tabulate returns the curve of a guess, which may be nil for zero.
func Tabulate(guess Guess, mesh []float64, dim int) (*defect.Curve, error) {
	u := defect.NewCurve(mesh, dim)
	for point := 0; point < u.Values.Rows && guess != nil; point++ {
		y := u.Values.Row(point)[:dim:dim]
		guess(y, u.Time(point))
		if i := linalg.FirstNonFinite(y); i >= 0 {
			return nil, fault.Invalid("Guess gave %g for component %d at t=%g", y[i], i, u.Time(point))
		}
	}
	return u, nil
}

// resolve tabulates a guess. Unless it is given a mesh it refines one a few times,
// so as not to lose a layer.
func (s *solver) resolve(guess Guess, mesh []float64) (*defect.Curve, error) {
	refinements, d := 0, s.Equation.Dim()
	if mesh == nil {
		refinements, mesh = 4, s.remesh([]float64{s.T0, s.T1}, []float64{10})
	}
	for ; mesh != nil; refinements-- {
		u, err := Tabulate(guess, mesh, d)
		if err != nil {
			return nil, err
		}
		rough := roughness(u, s.scale(u))
		if refinements == 0 || floats.Max(rough) <= 10*resolved {
			return u, nil
		}
		mesh = s.remesh(mesh, pieces(rough, resolved, 4, 1, 3))
	}
	return nil, errMesh
}

// invent returns the n-th of a fixed sequence of smooth guesses. The first is 1,
// and those that follow it are positive at first, since domains often are. They
// are in the given units, if there are any.
func (s *solver) invent(n int, units []float64) Guess {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	amplitude := []float64{1, 3, 10, 0.3}[n/3%4]
	terms := make([][4]float64, s.Equation.Dim())
	for i := range terms {
		c := &terms[i]
		switch {
		case n == 0:
			c[0] = 1
		case n%3 == 1:
			c[0], c[1], c[2] = rng.Float64()+0.5, rng.Float64()-0.5, rng.Float64()
		default:
			*c = [4]float64{rng.NormFloat64() / 2, rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64() / 2}
		}
		if floats.Scale(amplitude, c[:]); units != nil {
			floats.Scale(units[i], c[:])
		}
	}
	return func(y []float64, t float64) {
		sin, cos := math.Sincos(math.Pi * (t - s.T0) / (s.T1 - s.T0))
		for i, c := range terms {
			y[i] = c[0] + c[1]*cos + c[2]*sin + c[3]*2*sin*cos
		}
	}
}

// continuation reaches the problem through those with y' = speed·f, which are the
// same equation on a shorter span. Their layers are wider, and they are closer
// to linear.
func (s *solver) continuation(start *defect.Curve) (u *defect.Curve, err error) {
	speed := &s.equation.Speed
	defer func() { *speed = 1 }()
	for err = errStalled; Recoverable(err) && *speed > 1e-3; {
		*speed /= 8
		u, err = s.newton(start, attempt{steps: 20, work: briefWork})
	}
	for ratio, tries := 2.0, 100; err == nil && *speed < 1; tries-- {
		reached := *speed
		*speed = min(1, ratio*reached)
		switch next, failure := s.newton(u, attempt{steps: 10, work: briefWork}); {
		case tries == 0:
			err = errStalled
		case failure == nil:
			u, ratio = next, min(math.Pow(ratio, 1.5), 4)
		case Recoverable(failure) && ratio > 1.02:
			ratio, *speed = math.Sqrt(*speed/reached), reached
		default:
			err = failure
		}
	}
	return u, err
}
