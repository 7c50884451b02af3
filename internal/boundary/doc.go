// Package boundary solves two-point boundary value problems with the iterated
// smoother (Krämer and Hennig 2021), in time linear in the size of the mesh.
//
// A smoother of high order needs a mesh that resolves the solution, and a path
// to linearise along that is close to it. So a solve has two parts, which both
// rest on the error equation of package defect:
//
//  1. From a poor curve, the estimated error is the step of Newton's method.
//     Such steps, damped and on a mesh that follows them, lead from the guess to
//     a rough solution. This part is classical collocation.
//  2. The smoother conditions the prior on the equation and on the boundary
//     conditions, linearised along that solution. The error of its mean is then
//     estimated. That gives the next path and the next mesh and, once it is
//     within the tolerance, the error bars.
package boundary
