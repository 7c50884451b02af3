// Package linalg holds the allocation-free kernels on triangular factors.
//
// Everything rests on two primitives: the matrix product, and the rotations
// that absorb a block of columns into a lower triangle. Each has one plain Go
// definition, in plain.go, and an AVX2 twin that is chosen at run time and
// tested against it. A loop over vectors, here or in another package, gets its twin
// compiled from its own source. The build tag purego leaves the assembly out.
//
// Matrices are row-major views. The destination comes first, and never
// overlaps an operand unless the comment says so. A covariance P is held as a
// factor F with P = F·Fᵀ: a row for each variable, and a column for each
// independent standard normal source.
package linalg

//go:generate go run -C gen . -out ../kernels_amd64.s
//go:generate go run -C gen . -out ../twins_amd64.s -loops ../loops.go
