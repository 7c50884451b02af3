// Package checked lets the packages beneath diffeq use its checks of a problem,
// which are not part of its public interface.
package checked

import "github.com/probode/probode/internal/driver"

// Problem checks a diffeq.Problem, a fixed step and the times to keep, as
// diffeq.Solve would. Package diffeq sets it.
var Problem func(problem any, step float64, saveAt []float64) (*driver.Config, error)
