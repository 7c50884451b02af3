package ensemble

// WholeStep returns a kernel's form with the step as its length scale, for which
// there are independent figures.
func WholeStep(k Kernel, scale float64) Method {
	if k == Uniform {
		return &calibratedMethod{uniform(1).recipe(scale)}
	}
	return &calibratedMethod{squaredExponential(1).recipe(scale)}
}

// Cubature returns the nodes and weights of Propagate's rule.
func Cubature(n int) (nodes [][]float64, weights []float64) {
	r := cubature(n)
	for index := range r.size {
		nodes = append(nodes, make([]float64, n))
		weights = append(weights, r.node(nodes[index], index))
	}
	return nodes, weights
}
