package ensemble

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/probode/probode/internal/stream"
)

// A rule integrates against the standard normal distribution. All its weights are
// positive, so no variance comes out negative.
type rule struct {
	size int
	node func(z []float64, index int) (weight float64) // z is zero at first
}

// cubature returns a rule for n dimensions, of as high a degree as a few hundred
// nodes allow.
func cubature(n int) rule {
	switch {
	case n <= 2:
		return gaussHermite(n, 7)
	case n == 3:
		return gaussHermite(n, 5)
	case n <= 17:
		return degreeFive(n)
	}
	return corners(signColumns(n, 2))
}

// gaussHermite is the product rule, of degree 2·points - 1.
func gaussHermite(n, points int) rule {
	nodes, weights := make([]float64, points), make([]float64, points)
	quad.Hermite{}.FixedLocations(nodes, weights, math.Inf(-1), math.Inf(1))
	return rule{int(math.Pow(float64(points), float64(n))), func(z []float64, index int) float64 {
		weight := 1.0
		for k := range z {
			z[k], weight = math.Sqrt2*nodes[index%points], weight*weights[index%points]/math.SqrtPi
			index /= points
		}
		return weight
	}}
}

// degreeFive is Stroud's rule on the axes and the corners of a cube, with only
// those corners that the fifth moments need.
func degreeFive(n int) rule {
	cube, d := corners(signColumns(n, 4)), float64(n)
	return rule{cube.size + 2*n, func(z []float64, index int) float64 {
		if axial := index - cube.size; axial >= 0 {
			z[axial/2] = float64(1-2*(axial%2)) * math.Sqrt((d+2)/2)
			return 4 / ((d + 2) * (d + 2))
		}
		weight := cube.node(z, index)
		for k := range z {
			z[k] *= math.Sqrt((d + 2) / (d - 2))
		}
		return weight * (d - 2) * (d - 2) / ((d + 2) * (d + 2))
	}}
}

// corners is a fractional factorial design and its mirror image. Each coordinate
// is the Walsh function of its column.
func corners(columns []uint) rule {
	size := 2 << bits.Len(columns[len(columns)-1])
	return rule{size, func(z []float64, index int) float64 {
		for k, column := range columns {
			z[k] = float64(1 - 2*(bits.OnesCount(uint(index)&(column<<1|1))%2))
		}
		return 1 / float64(size)
	}}
}

// signColumns returns n rising columns for which the product of any 2 distinct
// coordinates of corners, and of any 4 if that is the strength, has mean zero.
func signColumns(n, strength int) (columns []uint) {
	taken := map[uint]bool{}
	for column := uint(0); len(columns) < n; column++ {
		if taken[column] {
			continue
		}
		for i := 0; strength == 4 && i < len(columns); i++ {
			for _, other := range columns[:i] {
				taken[column^columns[i]^other] = true
			}
		}
		columns = append(columns, column)
	}
	return columns
}

// sampling is the rule of plain Monte Carlo.
func sampling(paths int, seed uint64) rule {
	return rule{paths, func(z []float64, index int) float64 {
		random := stream.New(seed, index)
		for k := range z {
			z[k] = random.NormFloat64()
		}
		return 1 / float64(paths)
	}}
}
