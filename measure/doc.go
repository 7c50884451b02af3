// Package measure holds the information that a solution must satisfy, and its
// linearisation.
//
// The information in y' = f(t, y) is that the residual y' - f(t, y) is zero.
// A Gaussian filter can condition only on linear functions of its state, so f
// is replaced near the predicted state by a linear function; a
// [Linearization] says which.
package measure
