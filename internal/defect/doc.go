// Package defect estimates the true error of a solve, and turns it into
// standard deviations.
//
// The smoothed mean u(t) misses the equation by its defect δ = f(t, u) - u'.
// To first order the error e = y - u then obeys
//
//	e' = J·e + δ,   e(T0) = 0.
//
// An [Estimator] solves this along the steps by Radau collocation, halving a
// step where the defect is too rough for one polynomial. Both terms are as
// small as the error itself, so a modest relative accuracy is enough. A
// [Track] keeps the result and gives the bars: each is the estimate at its own
// time, blended with the estimate's recent size so that it does not close
// where the error happens to change sign.
package defect
