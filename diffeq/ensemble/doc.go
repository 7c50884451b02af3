// Package ensemble answers with random paths, which can describe what a Gaussian
// cannot: chaos, branching, and the effect of uncertain inputs.
//
// [Run] solves one problem many times by a randomised method, whose paths
// scatter about as widely as its discretisation errs. [Propagate] solves a model
// for many values of its uncertain inputs. Both return an [Ensemble].
//
// A seed gives the same result whatever the number of workers. With more than
// one worker, the functions that you supply run concurrently. Otherwise they are
// called as package diffeq says, but the randomised methods have fixed steps, so
// a NaN ends its path.
package ensemble
