package shifted

import (
	"slices"

	"github.com/probode/probode/internal/linalg"
)

// narrowOrder returns an order of the components in which a square matrix has a
// narrow band, and its width. The order is nil if their own is as good.
//
// A ring, or one field stored after another, has a band as wide as the matrix. A
// breadth-first search puts neighbours together (Cuthill and McKee 1969).
func narrowOrder(m *linalg.Matrix) (order []int, width int) {
	neighbours := make([][]int, m.Rows)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			if v != 0 {
				width = max(width, i-j, j-i)
				neighbours[i], neighbours[j] = append(neighbours[i], j), append(neighbours[j], i)
			}
		}
	}

	// Each search starts from a component with the fewest neighbours, such as a corner.
	starts, places := make([]int, m.Rows), slices.Repeat([]int{-1}, m.Rows)
	for i := range starts {
		starts[i] = i
	}
	slices.SortStableFunc(starts, func(i, j int) int { return len(neighbours[i]) - len(neighbours[j]) })
	visit := func(i int) {
		if places[i] < 0 {
			places[i], order = len(order), append(order, i)
		}
	}
	var narrow, next int
	for _, start := range starts {
		for visit(start); next < len(order); next++ {
			for _, j := range neighbours[order[next]] {
				visit(j)
				narrow = max(narrow, places[j]-next)
			}
		}
	}
	if narrow < width {
		return order, narrow
	}
	return nil, width
}
