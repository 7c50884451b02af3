// Package filter is the forward pass of an ODE filter: Gaussian states and
// their layouts, prediction, the update, the diffusion and the step control.
//
// Users of package diffeq need only [EKF] and [Diffusion] from here.
//
// A [State] is x = mean + factor·ξ, where x is the Nordsieck vector of package
// prior and the sources ξ are independent standard normals. A step has the
// previous state's sources and the prior's noise for its own, and one
// orthogonal transformation turns them into the innovation ν, the new state's
// sources, and a rest η on which nothing later depends. Conditioning on the
// equation fixes ν. Undoing the transformation gives the previous sources in
// terms of the new ones, which is all that smoothing needs. So no covariance
// is ever formed or inverted, and singular ones need no care.
package filter
