package shifted

import "math"

type number interface{ float64 | complex128 }

// A band is the LU factorisation, with partial pivoting, of I - γ·J for a J of
// the given bandwidth. Row i holds the columns from i-width to i+2·width, the
// last third being room for what the pivoting fills in.
type band[T number] struct {
	width   int
	entries []T
	pivots  []int
	last    []int // the last column of each row that is not zero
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
	n := len(b.pivots)
	for k := range n {
		end, pivot, largest := min(k+b.width, n-1), k, 0.0
		for i := k; i <= end; i++ {
			// A row is swapped only for a clear gain, which keeps the fill small.
			if size := magnitude(b.row(i, k)[0]); size > 2*largest {
				pivot, largest = i, size
			}
		}
		b.pivots[k] = pivot
		if pivot != k {
			upper, lower := b.row(k, k), b.row(pivot, k)
			for j := range max(b.last[k], b.last[pivot]) - k + 1 {
				upper[j], lower[j] = lower[j], upper[j]
			}
			b.last[k], b.last[pivot] = b.last[pivot], b.last[k]
		}
		upper := b.row(k, k)[:b.last[k]-k+1]
		upper[0] = inverse(upper[0])
		for i := k + 1; i <= end; i++ {
			lower := b.row(i, k)[:len(upper)]
			if lower[0] == 0 {
				continue
			}
			multiplier := lower[0] * upper[0]
			lower[0], b.last[i] = multiplier, max(b.last[i], b.last[k])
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
	n := len(x)
	for k, pivot := range b.pivots {
		x[k], x[pivot] = x[pivot], x[k]
		for i := k + 1; i <= min(k+b.width, n-1); i++ {
			x[i] -= b.row(i, k)[0] * x[k]
		}
	}
	for k := n - 1; k >= 0; k-- {
		upper, sum := b.row(k, k)[:b.last[k]-k+1], x[k]
		for j := len(upper) - 1; j > 0; j-- {
			sum -= upper[j] * x[k+j]
		}
		x[k] = sum * upper[0]
	}
}
