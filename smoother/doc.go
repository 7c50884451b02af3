// Package smoother is the backward pass of an ODE filter: smoothing,
// interpolation and sampling.
//
// Users of package diffeq need only [EKS] and [IEKS] from here.
//
// The pass works on the sources ξ of package filter, not on the states. The
// link between the sources of neighbouring states is part of an orthogonal
// matrix, so the pass inverts nothing and cannot amplify an error.
package smoother
