package shifted

import "math"

type number interface{ float64 | complex128 }

// A band is the LU factorisation, with partial pivoting, of I - γ·J for a J of
// the given bandwidth. Row i holds the columns from i-width to i+2·width, the
// last third being room for what the pivoting fills in.
type band[T number] struct {
	gamma   T
	width   int
	entries []T
	pivots  []int
	last    []int // the last column of each row that is not zero

	narrow   narrow[T]
	isNarrow bool // whether that holds the factorisation instead
}

func magnitude[T number](x T) float64 {
	if z, ok := any(x).(complex128); ok {
		return math.Abs(real(z)) + math.Abs(imag(z))
	}
	return math.Abs(any(x).(float64))
}

// row returns row i from column j on.
func (b *band[T]) row(i, j int) []T { return b.entries[3*b.width*i+b.width+j:] }

// reset makes b a zero matrix.
func (b *band[T]) reset(n, width int) {
	size := n * (3*width + 1)
	if cap(b.entries) < size {
		b.entries, b.pivots, b.last = make([]T, size), make([]int, n), make([]int, n)
	}
	b.width, b.entries = width, b.entries[:size]
	clear(b.entries)
	for i := range b.last {
		b.last[i] = min(i+width, n-1)
	}
}

// factor leaves the multipliers below the diagonal, and on it the inverse pivots.
func (b *band[T]) factor() {
	n, down := len(b.pivots), 3*b.width // from an entry to the one below it
	for k := range n {
		here, below := b.row(k, k), min(b.width, n-1-k)
		pivot, largest := 0, 0.0
		for i := range below + 1 {
			// A row is swapped only for a clear gain, which keeps the fill small.
			if size := magnitude(here[i*down]); size > 2*largest {
				pivot, largest = i, size
			}
		}
		if b.pivots[k] = k + pivot; pivot > 0 {
			for j := range max(b.last[k], b.last[k+pivot]) - k + 1 {
				here[j], here[pivot*down+j] = here[pivot*down+j], here[j]
			}
			b.last[k], b.last[k+pivot] = b.last[k+pivot], b.last[k]
		}
		upper := here[:b.last[k]-k+1]
		upper[0] = inverse(upper[0])
		for i := 1; i <= below; i++ {
			lower := here[i*down:][:len(upper)]
			if lower[0] == 0 {
				continue
			}
			multiplier := lower[0] * upper[0]
			lower[0], b.last[k+i] = multiplier, max(b.last[k+i], b.last[k])
			for j := 1; j < len(upper); j++ {
				lower[j] -= multiplier * upper[j]
			}
		}
	}
}

// inverse avoids the run-time library's complex division, which is slow.
func inverse[T number](x T) T {
	if z, ok := any(x).(complex128); ok {
		scale := 1 / (real(z)*real(z) + imag(z)*imag(z))
		return any(complex(real(z)*scale, -imag(z)*scale)).(T)
	}
	return 1 / x
}

func (b *band[T]) solve(x []T) {
	if b.isNarrow {
		b.narrow.solve(x)
		return
	}
	entries, down, diagonal := b.entries, 3*b.width, b.width
	for k, pivot := range b.pivots {
		value := x[pivot]
		if pivot != k {
			x[k], x[pivot] = value, x[k]
		}
		rest, at := x[k+1:min(k+1+b.width, len(x))], diagonal
		for i := range rest {
			at += down
			rest[i] -= entries[at] * value
		}
		diagonal += down + 1
	}
	for k := len(x) - 1; k >= 0; k-- {
		diagonal -= down + 1
		known := x[k : b.last[k]+1]
		upper, sum := entries[diagonal:][:len(known)], known[0]
		for j := len(known) - 1; j > 0; j-- {
			sum -= upper[j] * known[j]
		}
		known[0] = sum * upper[0]
	}
}
