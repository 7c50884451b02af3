package elliptic

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

const (
	terms = 20 // of a bridge; its energy grows in proportion
	cells = 64 // of the midpoint rule on an element, exact for products of the terms
)

// A bridge is the coefficients of the terms √2·sin(mπs)/(mπ), for s from 0 to 1.
type bridge = [terms]float64

func termsAt(s float64) (values, slopes bridge) {
	for m := range terms {
		frequency := float64(m+1) * math.Pi
		sin, cos := math.Sincos(frequency * s)
		values[m], slopes[m] = math.Sqrt2*sin/frequency, math.Sqrt2*cos
	}
	return values, slopes
}

func midpoint(cell int) float64 { return (float64(cell) + 0.5) / cells }

type termTable struct{ values, slopes [terms][cells]float64 }

var atMidpoints = sync.OnceValue(func() *termTable {
	t := &termTable{}
	for c := range cells {
		values, slopes := termsAt(midpoint(c))
		for m := range terms {
			t.values[m][c], t.slopes[m][c] = values[m], slopes[m]
		}
	}
	return t
})

// A mesh is a problem as the quadrature sees it.
type mesh struct {
	nodes         []float64
	u0, u1        float64
	kappa, source linalg.Matrix // a row for each element, a column for each cell
}

func newMesh(ctx context.Context, p Problem, nodes []float64) (*mesh, error) {
	n := len(nodes) - 1
	m := &mesh{nodes, p.U0, p.U1, linalg.New(n, cells), linalg.New(n, cells)}
	for e := range n {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for c := range cells {
			x, source := nodes[e]+midpoint(c)*m.width(e), 0.0
			if p.Source != nil {
				source = p.Source(x)
			}
			kappa := p.Kappa(x)
			if !finite(kappa) || !finite(source) {
				return nil, fault.NotFinite("Kappa is %g and Source is %g at x=%g", kappa, source, x)
			} else if kappa <= 0 {
				return nil, fault.Invalid("Kappa is %g at x=%g: it must be positive", kappa, x)
			}
			m.kappa.Set(e, c, kappa)
			m.source.Set(e, c, source)
		}
	}
	return m, nil
}

func (m *mesh) width(e int) float64 { return m.nodes[e+1] - m.nodes[e] }

// amplitudes returns what multiplies the bridges of an element's two hats, for a
// scale of 1. Those of the boundary have none.
func amplitudes(nodes []float64, e int) (a [2]float64) {
	last := len(nodes) - 1
	share := (nodes[e+1] - nodes[e]) / (nodes[last] - nodes[0])
	for side := range a {
		if node := e + side; node > 0 && node < last {
			a[side] = share * share
		}
	}
	return a
}

// An element is its part of the system. Its stiffness matrix is
// conductance·[1 -1; -1 1] + diag(excess), in which form nothing cancels.
type element struct {
	conductance  float64
	excess, load [2]float64
}

func (m *mesh) randomElement(e int, bridges [2]bridge) (el element) {
	table, h, kappa, source := atMidpoints(), m.width(e), m.kappa.Row(e), m.source.Row(e)
	var values, slopes [2][cells]float64
	for side := range bridges {
		for k, coefficient := range bridges[side] {
			linalg.ScaleAndAdd(values[side][:], coefficient, table.values[k][:], values[side][:])
			linalg.ScaleAndAdd(slopes[side][:], coefficient, table.slopes[k][:], slopes[side][:])
		}
	}
	for c := range cells {
		left, right, both := slopes[0][c]-1, slopes[1][c]+1, slopes[0][c]+slopes[1][c]
		el.conductance -= kappa[c] * left * right
		el.excess[0] += kappa[c] * left * both
		el.excess[1] += kappa[c] * right * both
		el.load[0] -= source[c] * (1 - midpoint(c) + values[0][c])
		el.load[1] -= source[c] * (midpoint(c) + values[1][c])
	}
	el.conductance /= cells * h
	floats.Scale(1/(cells*h), el.excess[:])
	floats.Scale(h/cells, el.load[:])
	return el
}

// galerkin returns the values at the nodes. Its elimination carries each pivot's
// excess over the next conductance, so that rounding does not grow as the square
// of the number of elements.
func (m *mesh) galerkin(elementAt func(e int) element) ([]float64, error) {
	n := len(m.nodes) - 1
	u, shares := make([]float64, n+1), make([]float64, n)
	el := elementAt(0)
	excess, load := el.conductance+el.excess[1], el.conductance*m.u0+el.load[1]
	for e := 1; e < n; e++ {
		el = elementAt(e)
		excess, load = excess+el.excess[0], load+el.load[0]
		pivot := excess + el.conductance
		u[e], shares[e] = load/pivot, el.conductance/pivot
		excess, load = shares[e]*excess+el.excess[1], shares[e]*load+el.load[1]
	}
	u[0], u[n] = m.u0, m.u1
	for e := n - 1; e > 0; e-- {
		u[e] += shares[e] * u[e+1]
	}
	if i := linalg.FirstNonFinite(u); i >= 0 {
		return nil, fault.NotFinite("the solution overflowed at x=%g", m.nodes[i])
	}
	return u, nil
}
