// Package goode solves boundary value problems by Gaussian-process regression
// with quasilinearisation (GOODE; John, Heuveline and Schober 2019).
//
// The prior is a zero-mean process with the covariance σ²·k((s-t)/ℓ)·B between
// the states at s and t. It is conditioned on the boundary conditions and on the
// equation at fixed nodes, linearised along the last mean, until that mean
// settles. On a smooth solution a few dozen nodes give six digits. The cost is
// cubic in their number and they are never refined, so thin layers are a job
// for diffeq.Solve.
//
// The length-scale ℓ and the amplitude σ are by default chosen from an estimate
// of the true error, which the mean's defect between the nodes provides.
package goode
