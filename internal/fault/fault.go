// Package fault holds the error values that package diffeq exports, so that
// the packages beneath it can return them.
package fault

import (
	"errors"
	"fmt"
)

// The kinds of failure. Package diffeq documents each.
var (
	ErrInvalid       = errors.New("diffeq: invalid input")
	ErrNotFinite     = errors.New("diffeq: value is not finite")
	ErrStepTooSmall  = errors.New("diffeq: step too small")
	ErrMaxSteps      = errors.New("diffeq: too many steps")
	ErrNoConvergence = errors.New("diffeq: no convergence")
)

// Invalid returns an ErrInvalid with the formatted reason.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// NotFinite returns an ErrNotFinite with the formatted reason.
func NotFinite(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotFinite, fmt.Sprintf(format, args...))
}
