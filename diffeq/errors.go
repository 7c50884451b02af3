package diffeq

import "github.com/probode/probode/internal/fault"

// Match these with errors.Is. The error that wraps one gives the time, the
// component and what to try.
var (
	// ErrInvalid means that the problem, the settings or an argument is wrong,
	// or asks for more than a stated limit.
	ErrInvalid = fault.ErrInvalid

	// ErrNotFinite means that a function gave NaN or an infinity that no shorter
	// step avoids, or that the solution overflowed.
	ErrNotFinite = fault.ErrNotFinite

	// ErrStepTooSmall means that no step that float64 resolves meets the
	// tolerance, as at a singularity.
	ErrStepTooSmall = fault.ErrStepTooSmall

	// ErrMaxSteps means that the steps reached Settings.MaxSteps, or filled
	// Settings.MaxMemory.
	ErrMaxSteps = fault.ErrMaxSteps

	// ErrNoConvergence means that Settings.GlobalTol could not be met, that an
	// iterated smoother did not settle, or that no solution of a BVP was found.
	ErrNoConvergence = fault.ErrNoConvergence
)
