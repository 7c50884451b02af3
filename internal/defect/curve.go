package defect

import (
	"math"
	"sort"

	"github.com/probode/probode/internal/linalg"
)

// lobattoNodes are those of the Lobatto IIIA method of order 8. Unlike Radau's
// it is symmetric, so that a mode which grows, however fast, is never taken for
// one that decays.
var lobattoNodes = [stages + 1]float64{0, 0.17267316464601142810, 0.5, 0.82732683535398857190, 1}

var lobattoMonomials = interpolation(lobattoNodes[:])

// Curve is a continuous function that is a quartic on each interval of a mesh.
type Curve struct {
	Mesh []float64

	// Values has a row for each point: the Lobatto nodes of the intervals, of
	// which neighbours share one.
	Values linalg.Matrix
}

// PointsPerInterval is the number of rows from one mesh point to the next.
const PointsPerInterval = stages

// NewCurve returns the zero function of dim components.
func NewCurve(mesh []float64, dim int) *Curve {
	points := stages*(len(mesh)-1) + 1
	return &Curve{mesh, linalg.View(make([]float64, points*dim), points, dim)}
}

// Intervals returns their number.
func (c *Curve) Intervals() int { return len(c.Mesh) - 1 }

// Time returns that of a point.
func (c *Curve) Time(point int) float64 {
	n, j := point/stages, point%stages
	if j == 0 {
		return c.Mesh[n]
	}
	return c.Mesh[n] + lobattoNodes[j]*(c.Mesh[n+1]-c.Mesh[n])
}

// On returns the values on the n-th interval, both ends included.
func (c *Curve) On(n int) linalg.Matrix { return c.Values.Slice(stages*n, 0, stages+1, c.Values.Cols) }

// Middle returns the value in the middle of the n-th interval.
func (c *Curve) Middle(n int) []float64 { return c.Values.Row(stages*n + stages/2) }

// combine writes a weighted sum of the values on the n-th interval.
func (c *Curve) combine(dst []float64, n int, weights []float64) {
	d := len(dst)
	values := c.Values.Data[stages*n*d:]
	for i := range dst {
		var sum float64
		for j, w := range weights {
			sum += w * values[j*d+i]
		}
		dst[i] = sum
	}
}

// Within writes the value at the fraction θ of the n-th interval, or for order 1
// the derivative by θ.
func (c *Curve) Within(dst []float64, order, n int, theta float64) {
	var weights [stages + 1]float64
	basis(weights[:], order, theta, &lobattoMonomials)
	c.combine(dst, n, weights[:])
}

// At writes the value at t.
func (c *Curve) At(dst []float64, t float64) {
	mesh := c.Mesh
	forward := mesh[0] < mesh[1]
	n := sort.Search(len(mesh)-2, func(n int) bool { return (mesh[n+1] > t) == forward })
	c.Within(dst, 0, n, (t-mesh[n])/(mesh[n+1]-mesh[n]))
}

// Coefficient writes that of θ^k on the n-th interval.
func (c *Curve) Coefficient(dst []float64, k, n int) { c.combine(dst, n, lobattoMonomials.Row(k)) }

// Resample returns the curve's interpolant on another mesh of the same span.
func (c *Curve) Resample(mesh []float64) *Curve {
	other := NewCurve(mesh, c.Values.Cols)
	for p := range other.Values.Rows {
		c.At(other.Values.Row(p), other.Time(p))
	}
	return other
}

// Plus returns c + factor·other, for a curve on the same mesh.
func (c *Curve) Plus(factor float64, other *Curve) *Curve {
	sum := NewCurve(c.Mesh, c.Values.Cols)
	linalg.ScaleAndAdd(sum.Values.Data, factor, other.Values.Data, c.Values.Data)
	return sum
}

// Typical returns the mean modulus of each component over the span.
func (c *Curve) Typical() []float64 {
	typical, span := make([]float64, c.Values.Cols), c.Mesh[len(c.Mesh)-1]-c.Mesh[0]
	for n := range c.Intervals() {
		share := (c.Mesh[n+1] - c.Mesh[n]) / span
		for j, weight := range lobatto[0][stages-1] {
			for i, v := range c.Values.Row(stages*n + j) {
				typical[i] += share * weight * math.Abs(v)
			}
		}
	}
	return typical
}
