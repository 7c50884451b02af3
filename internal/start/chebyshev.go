package start

import (
	"math"
	"sync"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// A rule interpolates on the Chebyshev–Lobatto nodes of [0, 1].
type rule struct {
	nodes        []float64
	coefficients linalg.Matrix // values at the nodes → Chebyshev coefficients
	integrals    linalg.Matrix // values at the nodes → integrals from 0 to each node
	taylor       linalg.Matrix // Chebyshev coefficients → Taylor coefficients, at 0, of the integral
}

// spareNodes is how many more nodes there are than derivatives to find.
const spareNodes = 4

var rules = func() (rules [prior.MaxOrder + 1]func() *rule) {
	for order := range rules {
		rules[order] = sync.OnceValue(func() *rule { return newRule(order) })
	}
	return rules
}()

func newRule(order int) *rule {
	n := order + spareNodes
	r := &rule{make([]float64, n), linalg.New(n, n), linalg.New(n, n), linalg.New(order+2, n)}
	primitives := linalg.New(n, n)
	for j := range n {
		angle := math.Pi * (1 - float64(j)/float64(n-1))
		r.nodes[j] = (1 + math.Cos(angle)) / 2
		for k := range n {
			weight := 2 / float64(n-1)
			for _, index := range []int{j, k} {
				if index == 0 || index == n-1 {
					weight /= 2
				}
			}
			r.coefficients.Set(k, j, weight*math.Cos(float64(k)*angle))
			primitives.Set(j, k, (primitive(k, angle)-primitive(k, math.Pi))/2)
		}
	}
	linalg.Mul(&r.integrals, &primitives, &r.coefficients)

	// T_k has the m-th derivative (-1)^(k+m)·Π_{i<m} (k²-i²)/(2i+1) at -1.
	for k := range n {
		term := float64(1 - 2*(k%2))
		for m := range order + 1 {
			r.taylor.Set(m+1, k, term)
			term *= -2 * float64(k*k-m*m) / float64((2*m+1)*(m+2))
		}
	}
	return r
}

// primitive returns an antiderivative of T_k at cos(angle).
func primitive(k int, angle float64) float64 {
	value := math.Cos(float64(k+1)*angle) / float64(2*(k+1))
	if k != 1 {
		value -= math.Cos(float64(k-1)*angle) / float64(2*(k-1))
	}
	return value
}
