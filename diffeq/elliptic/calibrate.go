package elliptic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/linalg"
)

// fine returns the solution at the ends of all the cells, from the flux κ·u',
// which is a constant plus the integral of the source.
func (m *mesh) fine() []float64 {
	n := m.kappa.Rows * cells
	u, resistance := make([]float64, n+1), make([]float64, n+1)
	var flux float64
	for j := range n {
		e, c := j/cells, j%cells
		width := m.width(e) / cells
		gained, resisted := width*m.source.At(e, c), width/m.kappa.At(e, c)
		u[j+1], resistance[j+1], flux = u[j]+(flux+gained/2)*resisted, resistance[j]+resisted, flux+gained
	}
	floats.AddScaled(u, (m.u1-m.u0-u[n])/resistance[n], resistance)
	floats.AddConst(m.u0, u)
	u[n] = m.u1
	return u
}

// calibrate returns the scale at which the paths depart from the plain solution by
// half its error, and the fine solution less the paths' mean at that scale. More
// would spoil the mean, since bridges stiffen the elements.
func (m *mesh) calibrate() (scale float64, discrepancy []float64, err error) {
	plainElements, stiffening := make([]element, m.kappa.Rows), make([]float64, m.kappa.Rows)
	var squaredSlopes [cells]float64
	for _, slopes := range atMidpoints().slopes {
		for c, v := range slopes {
			squaredSlopes[c] += v * v / cells
		}
	}
	for e := range plainElements {
		plainElements[e], stiffening[e] = m.randomElement(e, [2]bridge{}), floats.Dot(m.kappa.Row(e), squaredSlopes[:])/m.width(e)
	}
	meanAt := func(scale float64) ([]float64, error) { // from the expected matrix
		return m.galerkin(func(e int) element {
			el := plainElements[e]
			for side, a := range amplitudes(m.nodes, e) {
				el.excess[side] += scale * a * scale * a * stiffening[e]
			}
			return el
		})
	}
	plain, err := meanAt(0)
	if err != nil {
		return 0, nil, err
	}
	discrepancy = m.fine()
	goal := m.norm(subtractLinear(slices.Clone(discrepancy), plain), cells) / 2

	// The spread goes as the scale, and the bias as its square.
	shifted, err := meanAt(1)
	if err != nil {
		return 0, nil, err
	}
	bias, spread := m.norm(floats.SubTo(shifted, shifted, plain), 1), m.unitSpread(plain)
	if goal > 0 && spread > 0 {
		scale = min(goal/spread, math.Sqrt(goal/bias))
	}
	mean, err := meanAt(scale)
	if err != nil {
		return 0, nil, err
	}
	return scale, subtractLinear(discrepancy, mean), nil
}

// subtractLinear takes, from values at the ends of the cells, the interpolant of
// values at the nodes.
func subtractLinear(fine, nodal []float64) []float64 {
	for j := range fine {
		e := min(j/cells, len(nodal)-2)
		fine[j] -= between(nodal[e:], float64(j-e*cells)/cells)
	}
	return fine
}

func between(values []float64, s float64) float64 { return (1-s)*values[0] + s*values[1] }

// norm returns the L² norm of a function with so many values to an element.
func (m *mesh) norm(values []float64, perElement int) float64 {
	parts := make([]float64, m.kappa.Rows)
	for e := range parts {
		parts[e] = math.Sqrt(m.width(e)) * linalg.RMS(values[e*perElement:][:perElement+1])
	}
	return linalg.Norm(parts)
}

// unitSpread returns the L² norm of the bridges' standard deviation at scale 1.
func (m *mesh) unitSpread(u []float64) float64 {
	parts := make([]float64, m.kappa.Rows)
	for e := range parts {
		a := amplitudes(m.nodes, e)
		parts[e] = math.Sqrt(m.width(e)/6) * math.Hypot(a[0]*u[e], a[1]*u[e+1])
	}
	return linalg.Norm(parts)
}
