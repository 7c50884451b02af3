// Package driver runs a solve: it chooses where to step, hands the steps on to
// the smoother and the error estimate, and enforces the limits on both.
package driver
