// Package jacobian approximates ∂f/∂y from values of f.
package jacobian

import (
	"errors"
	"math"

	"github.com/probode/probode/internal/fault"
)

// Func writes f(t, y) to dy, or returns an ErrNotFinite outside its domain.
type Func func(dy []float64, t float64, y []float64) error

// Differences takes one-sided differences, with a probe for each component in
// proportion to its size.
type Differences struct {
	f            Func
	probe, value []float64
}

// NewDifferences returns the workspace for a function of dim components.
func NewDifferences(dim int, f Func) *Differences {
	return &Differences{f, make([]float64, dim), make([]float64, dim)}
}

// relativeProbe, the root of the machine epsilon, balances truncation against
// rounding.
const relativeProbe = 0x1p-26

// retreats are the multiples of the probe to try in turn, for a y at the edge
// of f's domain.
var retreats = [...]float64{1, -1, 1e-3, -1e-3, 1e-6, -1e-6}

// Dense writes the Jacobian at (t, y) to dst, row by row, given dy = f(t, y)
// and each component's size.
func (d *Differences) Dense(dst []float64, t float64, y, dy, size []float64) error {
	copy(d.probe, y)
	for j := range y {
		step, err := d.move(j, t, y[j], size[j])
		if err != nil {
			return err
		}
		for i, v := range d.value {
			dst[i*len(y)+j] = (v - dy[i]) / step
		}
		d.probe[j] = y[j]
	}
	return nil
}

// move evaluates f with component j moved from y, by preference away from
// zero, and returns the distance as it was rounded.
func (d *Differences) move(j int, t, y, size float64) (step float64, err error) {
	for _, retreat := range retreats {
		d.probe[j] = y + retreat*math.Copysign(relativeProbe*size, y)
		if err = d.f(d.value, t, d.probe); err == nil || !errors.Is(err, fault.ErrNotFinite) {
			break
		}
	}
	return d.probe[j] - y, err
}
