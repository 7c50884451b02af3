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
)

// String returns the name of the constant.
func (l Linearization) String() string {
	switch l {
	case Auto:
		return "Auto"
	case EK0:
		return "EK0"
	case EK1:
		return "EK1"
	case IteratedEK0:
		return "IteratedEK0"
	}
	return "Linearization(" + strconv.Itoa(int(l)) + ")"
}
