package ensemble

// A noise holds the standard deviation of the longest step's noise, for each of
// some equal windows of time and each component.
type noise struct {
	windows, dim int
	levels       []float64

	// oneSigned marks the components that the solution never takes across zero.
	oneSigned []bool
}

func newNoise(windows, dim int) *noise {
	return &noise{windows, dim, make([]float64, windows*dim), make([]bool, dim)}
}

// at returns the levels at a fraction of the span.
func (n *noise) at(fraction float64) []float64 { return n.window(n.windowOf(fraction)) }

func (n *noise) windowOf(fraction float64) int {
	return min(int(fraction*float64(n.windows)), n.windows-1)
}

func (n *noise) window(k int) []float64 { return n.levels[k*n.dim:][:n.dim] }
