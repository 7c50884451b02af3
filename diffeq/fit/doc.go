// Package fit finds the parameters of a differential equation from data.
//
// [Estimate] goes from a poor start to maximum-likelihood estimates with standard
// errors, and says what is wrong with them. [Sample] draws from the posterior.
// [LogLikelihood] is for those who bring their own optimiser or sampler.
//
// A solve that fails at a trial point rejects that point. The user's functions
// run on one goroutine unless Settings.Workers is set, and results do not depend
// on the number of workers.
package fit
