package measure

import (
	"math"

	"github.com/probode/probode/internal/fault"
)

// ODE is the equation's residual. A solve always uses it; list it only to give
// it noise, which stands for error in the model.
type ODE struct {
	// Noise has a value s for each equation, which becomes y' = f + s·w with unit
	// white noise w: left alone, y would drift by s·√t. An unknown input is a
	// further component with noise, whose own equation gives its prior: u' = 0 a
	// random walk, u' = -u/ℓ an Ornstein–Uhlenbeck process.
	Noise []float64
}

// Conditions checks the noise. The equation itself is not a further condition.
func (o ODE) Conditions(s Start) ([]Condition, error) {
	if o.Noise != nil && len(o.Noise) != s.Equation.Dim() {
		return nil, fault.Invalid("ODE.Noise has %d values for %d equations", len(o.Noise), s.Equation.Dim())
	}
	for i, noise := range o.Noise {
		if !(noise >= 0) || math.IsInf(noise, 0) {
			return nil, fault.Invalid("ODE.Noise[%d] is %g: it must be finite and not negative", i, noise)
		}
	}
	return nil, nil
}
