// Package elliptic solves (κ·u')' = g on an interval by randomised linear finite
// elements (Conrad, Girolami, Särkkä, Stuart and Zygalakis 2017).
//
// Each hat function gains, on each of its elements, an independent Brownian bridge
// of 20 terms, and serves as both trial and test function. The paths then scatter
// about as widely as the elements err, at a cost linear in the mesh.
package elliptic
