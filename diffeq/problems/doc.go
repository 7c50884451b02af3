// Package problems holds well-known test problems with their known answers.
//
// Each function returns a fresh value that the caller may change. HIRES,
// Oregonator, Pleiades and Robertson are from Mazzia and Magherini's Test Set
// for Initial Value Problem Solvers, and the numbered boundary value problems
// from Cash and Mazzia's Test Set for BVP Solvers.
package problems

import "github.com/probode/probode/diffeq"

// IVP is an initial value problem and what is known of its solution.
type IVP struct {
	diffeq.IVP
	Name string

	// End is y(T1) to about twelve digits, or nil. NaN marks an unknown component.
	End []float64

	// Exact writes the solution at t, if that has a closed form.
	Exact func(y []float64, t float64)
}
