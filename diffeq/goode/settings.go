package goode

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// Settings changes how a problem is solved. A zero field, or a nil *Settings,
// leaves the choice to the solver.
type Settings struct {
	// Nodes is the number of equally spaced points, both ends included, at which
	// the equation holds. The default is 31, and Dim·(Nodes+1) may be 2000.
	Nodes int

	// Kernel is SquaredExponential{} by default.
	Kernel Kernel

	// Components is the prior covariance between the components. The default is
	// the identity.
	Components mat.Symmetric

	// LengthScale is in units of t. By default it is the best of 40 values, by
	// the Criterion, from 1.5 node spacings to 15, or to 150 for any kernel but
	// the squared exponential.
	LengthScale float64
	Criterion   Criterion

	// Amplitude multiplies the standard deviations. By default it makes them as
	// large, in the root mean square, as the estimated error.
	Amplitude float64
}

// Criterion says which length-scale is best.
type Criterion int

const (
	// LeastError takes the one with the smallest estimated error.
	LeastError Criterion = iota

	// MostLikely takes the one with the largest log-likelihood at amplitude 1, as
	// the method's authors do.
	MostLikely
)

// largestMatrix limits the side of the dense matrices.
const largestMatrix = 2000

// complete checks the settings for a problem of dim components, and returns them
// with their defaults.
func (s Settings) complete(dim int) (Settings, error) {
	s.Nodes = cmp.Or(s.Nodes, 31)
	switch {
	case s.Nodes < 2:
		return s, fault.Invalid("Nodes is %d: both ends are nodes", s.Nodes)
	case float64(dim)*(float64(s.Nodes)+1) > largestMatrix:
		return s, fault.Invalid("%d Nodes of %d components make more than the limit of %d conditions; diffeq.Solve has no such limit", s.Nodes, dim, largestMatrix)
	case !(s.LengthScale >= 0 && s.LengthScale <= math.MaxFloat64):
		return s, fault.Invalid("LengthScale is %g: it must be finite and not negative", s.LengthScale)
	case !(s.Amplitude >= 0 && s.Amplitude <= math.MaxFloat64):
		return s, fault.Invalid("Amplitude is %g: it must be finite and not negative", s.Amplitude)
	case s.Criterion != LeastError && s.Criterion != MostLikely:
		return s, fault.Invalid("Criterion %d is unknown", int(s.Criterion))
	}
	if s.Kernel == nil {
		s.Kernel = SquaredExponential{}
	}
	identity := linalg.View(make([]float64, dim*dim), dim, dim)
	identity.SetDiagonal(1)
	components := mat.NewSymDense(dim, identity.Data)
	if s.Components != nil {
		if s.Components.SymmetricDim() != dim || !new(mat.Cholesky).Factorize(s.Components) {
			return s, fault.Invalid("Components must be %d×%d and positive definite", dim, dim)
		}
		components.CopySym(s.Components)
	}
	s.Components = components
	return s, nil
}

// lengthScales returns those to try, for the given spacing of the nodes.
func (s Settings) lengthScales(spacing float64) []float64 {
	if s.LengthScale > 0 {
		return []float64{s.LengthScale}
	}
	longest := 150.0
	if _, analytic := s.Kernel.(SquaredExponential); analytic {
		longest = 15
	}
	return floats.LogSpan(make([]float64, 40), 1.5*spacing, longest*spacing)
}
