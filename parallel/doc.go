// Package parallel solves in parallel along time: [IEKS] is the iterated smoother
// with each linear problem solved by two associative scans (Särkkä and
// García-Fernández 2021; for differential equations, Bosch, Corenflos, Yaghoobi,
// Tronarp, Hennig and Särkkä 2024).
//
// The grid is cut into blocks. A block's filtering element says what the block
// makes of any state before it, and the scan of those gives the filter's state at
// every cut. Its smoothing element leads back from its last state to the one
// before its first, and the reverse scan of those gives the smoother's. Within a
// block the ordinary filter and smoother do the work. All is in square-root
// form, and no covariance is inverted.
//
// Package opencl runs the scans on a GPU.
package parallel
