package prior

import "gonum.org/v1/gonum/mat"

// MaxOrder is the highest order that float64 can carry.
const MaxOrder = 11

// Process is a Gauss–Markov prior that each component of the solution follows
// independently. Its methods must be safe for concurrent use.
type Process interface {
	// Derivatives returns the order q, from 1 to MaxOrder.
	Derivatives() int

	// Discretize fills the (q+1)×(q+1) matrices for which
	//
	//	x(t+h) = transition·x(t) + σ·|h|^(q+½)·noise·ω,
	//
	// where both states are Nordsieck vectors for the step h, σ² is the
	// diffusion and ω is standard normal. noise is lower triangular, with a
	// positive diagonal.
	Discretize(transition, noise *mat.Dense, h float64)
}

// Joint is a Process of all d components at once. Its matrices have the side
// (q+1)·d, with the components of each derivative next to one another.
type Joint interface {
	Process

	// Split returns a Process for each component if they are independent, and
	// otherwise nil.
	Split() []Process
}
