// Package raw lets package fit reach the textbook posterior of a solve, which
// package diffeq does not export. Importing diffeq sets the functions here. Their
// problem is a diffeq.Problem and their settings a *diffeq.Settings, types that
// a package beneath diffeq cannot name.
package raw

import (
	"context"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/driver"
)

// Pass is a solve that reached its end, or an event that stopped it.
type Pass struct {
	defect.Fit
	Config *driver.Config // with every choice made; nil for a boundary value problem
}

var (
	// Describe checks an initial value problem, and returns its equation, its
	// start and its span.
	Describe func(problem any) (*driver.Config, error)

	// Solve is diffeq.Solve. For an initial value problem, adjust may change
	// the checked configuration first.
	Solve func(ctx context.Context, problem, settings any, adjust func(*driver.Config)) (*Pass, error)
)
