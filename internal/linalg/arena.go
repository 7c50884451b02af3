package linalg

// Arena hands out zeroed slices from ever larger slabs, so that storing a step
// seldom allocates. The zero value is ready to use.
type Arena struct {
	free  []float64
	taken int
}

// largestSlab bounds what an arena holds in reserve.
const largestSlab = 1 << 16

// NewArena returns an arena whose first slab has the given size.
func NewArena(size int) *Arena { return &Arena{free: make([]float64, size)} }

// ArenaIn returns an arena whose first slab is the given storage, which it enlarges
// if need be and clears.
func ArenaIn(storage *[]float64, size int) Arena {
	*storage = append((*storage)[:0], make([]float64, size)...)
	return Arena{free: *storage}
}

// Take returns n zeros.
func (a *Arena) Take(n int) []float64 {
	size := Pad(n)
	if size > len(a.free) {
		a.free = make([]float64, size*max(1, min(max(a.taken/2, 256), largestSlab)/size))
	}
	slice := a.free[:n:n]
	a.free = a.free[size:]
	a.taken += size
	return slice
}

// Bytes returns how much has been handed out.
func (a *Arena) Bytes() int { return 8 * a.taken }
