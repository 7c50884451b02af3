// Package prior holds Gauss–Markov processes and their exact discretisation.
//
// A process of order q models one component of the solution together with its
// first q derivatives. Over a step h these are held as the Nordsieck vector
//
//	x = (y, h·y', h²·y''/2!, ..., h^q·y^(q)/q!),
//
// whose entries all have the units of y. The step is negative when time runs
// backward.
package prior
