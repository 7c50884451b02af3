// Package jacobian approximates the Jacobian of a function from its values.
package jacobian

import (
	"errors"
	"math"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// Func writes its value to out, or returns an ErrNotFinite outside its domain.
type Func func(out []float64, t float64, arguments []float64) error

// Point is where a Jacobian is taken: the arguments, the function's value there,
// and the positive scale on which each argument varies.
type Point struct {
	T                       float64
	Arguments, Value, Sizes []float64
}

// Differences takes one-sided differences, with a probe for each argument in
// proportion to its size.
type Differences struct {
	f            Func
	probe, value []float64
}

// NewDifferences returns the workspace for a function of the given shape.
func NewDifferences(values, arguments int, f Func) *Differences {
	return &Differences{f, make([]float64, arguments), make([]float64, values)}
}

// relativeProbe, the root of the machine epsilon, balances truncation against
// rounding.
const relativeProbe = 0x1p-26

// retreats are the multiples of the probe to try in turn, for a point at the
// edge of the function's domain.
var retreats = [...]float64{1, -1, 1e-3, -1e-3, 1e-6, -1e-6}

// move evaluates the function with every argument from first on, at the given
// interval, moved; by preference away from zero.
func (d *Differences) move(at *Point, first, interval int) (err error) {
	for _, retreat := range retreats {
		for j := first; j < len(d.probe); j += interval {
			d.probe[j] = at.Arguments[j] + retreat*math.Copysign(relativeProbe*at.Sizes[j], at.Arguments[j])
		}
		if err = d.f(d.value, at.T, d.probe); err == nil || !errors.Is(err, fault.ErrNotFinite) {
			break
		}
	}
	return err
}

// undo puts argument j back, and returns the inverse of its move as that was rounded.
func (d *Differences) undo(at *Point, j int) float64 {
	step := d.probe[j] - at.Arguments[j]
	d.probe[j] = at.Arguments[j]
	return 1 / step
}

// Columns writes the Jacobian's columns from first up to end to those of dst.
func (d *Differences) Columns(dst *linalg.Matrix, first, end int, at *Point) error {
	copy(d.probe, at.Arguments)
	for j := first; j < end; j++ {
		if err := d.move(at, j, len(d.probe)); err != nil {
			return err
		}
		inverse := d.undo(at, j)
		for i, v := range d.value {
			dst.Data[i*dst.Stride+j] = (v - at.Value[i]) * inverse
		}
	}
	return nil
}

// Central writes the whole Jacobian by central differences, with probes of the
// given share of each argument's size. It does not need the Point's Value.
func (d *Differences) Central(dst *linalg.Matrix, share float64, at *Point) (err error) {
	copy(d.probe, at.Arguments)
	for j, x := range at.Arguments {
		for _, retreat := range retreats {
			up, down := x+retreat*share*at.Sizes[j], x-retreat*share*at.Sizes[j]
			if d.probe[j] = up; d.f(d.value, at.T, d.probe) != nil {
				continue
			}
			for i, v := range d.value {
				dst.Set(i, j, v)
			}
			d.probe[j] = down
			if err = d.f(d.value, at.T, d.probe); err != nil {
				continue
			}
			for i, v := range d.value {
				dst.Set(i, j, (dst.At(i, j)-v)/(up-down))
			}
			d.probe[j] = x
			break
		}
		if d.probe[j] != x { // on the very edge of the domain
			return d.oneSided(dst, at)
		}
	}
	return err
}

func (d *Differences) oneSided(dst *linalg.Matrix, at *Point) error {
	with := *at
	with.Value = make([]float64, len(d.value))
	if err := d.f(with.Value, at.T, at.Arguments); err != nil {
		return err
	}
	return d.Columns(dst, 0, len(d.probe), &with)
}

// Diagonal writes, to the column dst, the diagonal of the square block whose
// first column is given. It takes as many evaluations as the whole block would.
func (d *Differences) Diagonal(dst *linalg.Matrix, first int, at *Point) error {
	copy(d.probe, at.Arguments)
	for i := range d.value {
		if err := d.move(at, first+i, len(d.probe)); err != nil {
			return err
		}
		dst.Set(i, 0, (d.value[i]-at.Value[i])*d.undo(at, first+i))
	}
	return nil
}

// Band writes entry (i, j) of a Jacobian with the given bandwidth to
// dst[i*stride+j], for all |i-j| ≤ wanted. Arguments too far apart to disturb
// one another's entries move together (Curtis, Powell and Reid 1974).
func (d *Differences) Band(dst []float64, stride, bandwidth, wanted int, at *Point) error {
	copy(d.probe, at.Arguments)
	n := len(d.value)
	interval := min(bandwidth+wanted+1, n)
	for first := range interval {
		if err := d.move(at, first, interval); err != nil {
			return err
		}
		for j := first; j < len(d.probe); j += interval {
			inverse := d.undo(at, j)
			for i := max(0, j-wanted); j < n && i <= min(n-1, j+wanted); i++ {
				dst[i*stride+j] = (d.value[i] - at.Value[i]) * inverse
			}
		}
	}
	return nil
}

// Times writes J·v to dst, at the cost of one evaluation.
func (d *Differences) Times(dst, v []float64, at *Point) (err error) {
	relative := math.Sqrt(linalg.SumOfSquaredRatios(v, at.Sizes) / float64(len(v)))
	if relative == 0 {
		clear(dst)
		return nil
	}
	for _, retreat := range retreats {
		step := retreat * relativeProbe / relative
		linalg.ScaleAndAdd(d.probe, step, v, at.Arguments)
		if err = d.f(dst, at.T, d.probe); err == nil {
			linalg.ScaleAndSubtract(dst, 1, dst, at.Value)
			linalg.ScaleTo(dst, 1/step, dst)
			break
		}
	}
	return err
}
