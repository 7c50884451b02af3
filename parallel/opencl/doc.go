// Package opencl runs the scans of the parallel smoother on a GPU, in float64.
//
// The OpenCL library is loaded when first needed, without cgo, on Linux for amd64
// and arm64. Without a device the error is [ErrNoDevice]; nothing falls back to
// the CPU.
//
// The CPU linearises, and the device solves each linear problem. It scans the
// filtering elements of package parallel forward for the state before each block,
// and backward for what the later blocks say about the state after it. Only the
// smoothed means come back. After the last iteration the CPU's cores filter once
// more, from states that the device found, to store the posterior.
package opencl
