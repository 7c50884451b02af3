// Package sweep solves a model for many parameters and seeds, as Apache Beam
// transforms. It is a module of its own, so that only its users download Beam.
//
//	func init() { sweep.Register("epidemic", sweep.Model{Problem: epidemic, Times: days}) }
//
//	results := sweep.Solve(scope, "epidemic", cases) // PCollection<Case> to PCollection<Result>
//	total := sweep.Combine(scope, results)           // to one Summary
//
// Beam's own flags choose the runner. Its embedded Prism runner needs no set-up,
// and is the only one that has been tried.
package sweep
