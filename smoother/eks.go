package smoother

// EKS is the extended Kalman smoother. Its posterior at every time rests on the
// whole grid.
type EKS struct{}

// Smooths returns true.
func (EKS) Smooths() bool { return true }
