package measure

import "strconv"

// Linearization says how much of the Jacobian ∂f/∂y the filter uses.
type Linearization int

const (
	// Auto chooses from the dimension and from the stiffness met on the way.
	Auto Linearization = iota

	// EK0 takes the Jacobian to be zero. A step costs one evaluation of f and
	// time linear in the dimension, but stiff problems force tiny steps.
	EK0

	// EK1 uses the whole Jacobian. It is stable on stiff problems and more
	// accurate on all, at a cost that is cubic in the dimension.
	EK1

	// IteratedEK0 is EK0 with f evaluated again at the updated mean. For that
	// second evaluation its steps may be ten to fifty times longer at orders 4
	// to 8 before they turn unstable.
	IteratedEK0

	// DiagonalEK1 uses the Jacobian's diagonal, in time linear in the dimension.
	// It suits stiffness that lies within components and not between them.
	DiagonalEK1

	// EKL takes the rate of a prior.IOUP for the Jacobian.
	EKL

	// SharedEK1 is for large stiff systems. It corrects the mean with the whole
	// Jacobian, by a banded or a Krylov solve, but all components share one small
	// covariance, that of a very stiff mode. Like the BDF methods that it
	// resembles, it is stable only up to order 4.
	SharedEK1
)

var names = []string{"Auto", "EK0", "EK1", "IteratedEK0", "DiagonalEK1", "EKL", "SharedEK1"}

// String returns the name of the constant.
func (l Linearization) String() string {
	if l < 0 || int(l) >= len(names) {
		return "Linearization(" + strconv.Itoa(int(l)) + ")"
	}
	return names[l]
}
