package filter

// Inference says which information the posterior at each time rests on:
// [EKF], smoother.EKS, or one that is smoother.Iterated.
type Inference interface {
	// Smooths reports whether the posterior at a time is conditioned on the
	// information from later times too.
	Smooths() bool
}

// EKF is the extended Kalman filter. Its posterior at a time rests on the grid
// points up to that time, and is an extrapolation between them. At the last
// time it equals the smoother's.
type EKF struct{}

// Smooths returns false.
func (EKF) Smooths() bool { return false }
