// Package diffeq solves differential equations and says how far to trust the
// answer.
//
//	sol, err := diffeq.Solve(ctx, diffeq.IVP{F: f, Y0: y0, T1: 10}, nil)
//
// The [Solution] is a Gaussian process. Its mean is the numerical solution, and
// its standard deviation is fitted to an estimate of that mean's true error.
// The defaults suit any ordinary problem, stiff or not; [Settings] changes
// them.
//
// # The functions that you supply
//
// They are called at trial points, repeatedly and out of order, so they must
// not count their calls or keep the slices that they are given. They may
// overwrite those slices. They run on the caller's goroutine unless
// Settings.Workers or the Inference asks for more, at times within the span
// only, and never after Solve has returned.
//
// A function says "outside my domain" by writing NaN. The solver then shortens
// its step, and returns [ErrNotFinite] only if that does not help.
//
// Problems and settings are never written to, and may be shared.
package diffeq
