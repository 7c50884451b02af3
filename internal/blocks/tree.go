package blocks

import (
	"iter"
	"math/bits"
)

// A Level is one round of a scan, whose combinations are independent. The k-th of
// Count puts x[i-Stride]∘x[i] in x[i], for i = First + 2·k·Stride.
type Level struct{ First, Stride, Count int }

// Levels yields the rounds that turn n items into their prefixes (Brent and Kung
// 1982): fewer than 2·log₂ n of them, with fewer than 2·n combinations in all.
func Levels(n int) iter.Seq[Level] {
	return func(yield func(Level) bool) {
		level := func(first, stride int) bool {
			return first >= n || yield(Level{first, stride, (n-1-first)/(2*stride) + 1})
		}
		top := 1 << bits.Len(uint(n))
		for stride := 1; stride < top; stride *= 2 {
			if !level(2*stride-1, stride) {
				return
			}
		}
		for stride := top / 2; stride > 0; stride /= 2 {
			if !level(3*stride-1, stride) {
				return
			}
		}
	}
}
