package scoring

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// flat is the curvature, relative to that along the axes, below which differences
// tell nothing. A variable is in a flat direction if it makes up more than
// flatShare of it.
const flat, flatShare = 1e-10, 1e-3

// Invert returns the inverse of a curvature on the directions that are not flat,
// for the variables that are free. It marks those that are in a flat direction.
func Invert(curvature *mat.SymDense, free []int) (inverse *mat.SymDense, inFlat []bool) {
	n := curvature.SymmetricDim()
	inverse, inFlat = mat.NewSymDense(n, nil), make([]bool, n)
	units, scaled := make([]float64, n), mat.NewSymDense(n, nil)
	for _, j := range free {
		h := curvature.At(j, j)
		if inFlat[j] = !(h > 0); h > 0 {
			units[j] = 1 / math.Sqrt(h)
		}
	}
	for j := range n {
		for i := range j {
			scaled.SetSym(i, j, curvature.At(i, j)*units[i]*units[j])
		}
		scaled.SetSym(j, j, 1)
	}
	var eigen mat.EigenSym
	if !(math.Abs(mat.Sum(scaled)) < math.Inf(1)) || !eigen.Factorize(scaled, true) {
		return inverse, slices.Repeat([]bool{true}, n)
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for k, value := range eigen.Values(nil) {
		direction := mat.Col(nil, k, &vectors)
		for j := range direction {
			inFlat[j] = inFlat[j] || value < flat && math.Abs(direction[j]) > flatShare
			direction[j] *= units[j]
		}
		if value >= flat {
			inverse.SymRankOne(inverse, 1/value, mat.NewVecDense(n, direction))
		}
	}
	return inverse, inFlat
}

// Free returns the indices of the variables that can move.
func Free(variables []Variable) (free []int) {
	for j, v := range variables {
		if v.Free() {
			free = append(free, j)
		}
	}
	return free
}
