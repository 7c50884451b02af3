package smoother

import (
	"sync"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/probode/probode/prior"
)

// hermite is the closed form of a bridge's weights under the integrated Wiener
// process, whose mean is the polynomial Σ x_j·θ^j + Σ_j Δ_j·h_j(θ) with
//
//	h_j(θ) = θ^(q+1)·(θ-1)^j·Σ_{i≤q-j} C(q+i, i)·(1-θ)^i.
type hermite struct {
	order    int
	basis    [prior.MaxOrder + 1][prior.MaxOrder + 1]float64 // [j][m] multiplies θ^(q+1+m) in h_j
	top      [prior.MaxOrder + 1]float64                     // each h_j's highest coefficient, over that of h_0
	binomial [prior.MaxOrder + 1][2*prior.MaxOrder + 2]float64
}

var hermites = func() (all [prior.MaxOrder + 1]func() *hermite) {
	for order := range all {
		all[order] = sync.OnceValue(func() *hermite { return newHermite(order) })
	}
	return all
}()

func newHermite(q int) *hermite {
	h := &hermite{order: q}
	for j := range q + 1 {
		for i := range q - j + 1 {
			for m := range i + j + 1 {
				h.basis[j][m] += float64((1 - 2*((j+m)%2)) * combin.Binomial(q+i, i) * combin.Binomial(i+j, m))
			}
		}
		h.top[j] = h.basis[j][q] / h.basis[0][q]
		for n := j; n < 2*q+2; n++ {
			h.binomial[j][n] = float64(combin.Binomial(n, j))
		}
	}
	return h
}

// weights writes those of entry k of the Nordsieck vector at θ.
func (h *hermite) weights(dst []float64, k int, theta float64) {
	n := h.order + 1
	var terms [2*prior.MaxOrder + 2]float64
	for m, power := k, 1.0; m < 2*n; m, power = m+1, power*theta {
		terms[m] = h.binomial[k][m] * power
	}
	for j := range n {
		var sum float64
		for m, c := range h.basis[j][:n] {
			sum += c * terms[n+m]
		}
		dst[j], dst[n+j] = terms[j], sum
	}
}
