package ensemble

import (
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
)

// Settings changes how an ensemble is made. A zero field, or a nil *Settings,
// leaves the choice to the solver.
type Settings struct {
	// Method is Run's, and is AdditiveNoise{} by default.
	Method Method

	// Paths is 100 by default in Run. In Propagate, it asks for sampling in place
	// of cubature.
	Paths int

	// Step is the longest step of Run's method. Each stretch between jumps is cut
	// into equal steps, and into enough of them to interpolate at the method's
	// order. None is longer than the shortest lag. By default the step is halved
	// until the error is about 0.1% of the solution's range, or there are 12,800.
	Step float64

	// Seed makes every random choice.
	Seed uint64

	// Workers is the number of goroutines. Zero is one, and negative is all cores.
	Workers int

	// SaveAt lists, in order, the only times at which the paths are kept.
	SaveAt []float64

	// SummaryOnly keeps the means and standard deviations, and no paths, so that
	// memory does not grow with Paths. They can be read at the times of SaveAt,
	// which Propagate then needs, or else at the steps.
	SummaryOnly bool

	// StartStdDev is for a diffeq.BVP. It weighs the solutions by a Gaussian prior
	// on each component of y(T0), centred on the Guess or on zero. By default it is
	// twice the larger of 1 and the guess's size.
	StartStdDev []float64

	// Solver is for Propagate's solves.
	Solver *diffeq.Settings
}

const (
	defaultPaths = 100
	mostPaths    = 1e9
	mostBytes    = 4 << 30
)

func (s *Settings) check() error {
	if s.Paths < 0 || s.Paths > mostPaths {
		return fault.Invalid("Paths is %d: it must be from 0 to %.0e", s.Paths, mostPaths)
	}
	return nil
}

func checkScale(name string, scale float64) error {
	if !(scale >= 0) || math.IsInf(scale, 0) {
		return fault.Invalid("%s is %g: it must be finite and not negative", name, scale)
	}
	return nil
}

func checkBytes(bytes float64, remedy string) error {
	if bytes > mostBytes {
		return fault.Invalid("the ensemble needs %.3g bytes, over the limit of %.3g; %s", bytes, float64(mostBytes), remedy)
	}
	return nil
}
