package measure

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
)

// Data is measurements of components of the state, with Gaussian noise.
type Data struct {
	Times      []float64   // in any order, repeats allowed
	Values     [][]float64 // a row for each time; NaN is a missing value
	Components []int       // which components the columns observe; nil is all
	StdDev     []float64   // a value for each column
}

// Conditions returns one condition for each value that is not missing.
func (d Data) Conditions(s Start) ([]Condition, error) {
	if err := d.check(len(s.Y)); err != nil {
		return nil, err
	}
	var conditions []Condition
	for row, t := range d.Times {
		for column, value := range d.Values[row] {
			if math.IsNaN(value) {
				continue
			}
			component := column
			if d.Components != nil {
				component = d.Components[column]
			}
			conditions = append(conditions, Condition{
				Once: true, T: t, Size: 1, StdDev: []float64{d.StdDev[column]},
				Residual: func(dst []float64, _ float64, y []float64) { dst[0] = y[component] - value },
				Jacobian: func(dst *mat.Dense, _ float64, _ []float64) { dst.Set(0, component, 1) },
			})
		}
	}
	return conditions, nil
}

func (d Data) check(dim int) error {
	columns := dim
	if d.Components != nil {
		columns = len(d.Components)
	}
	switch {
	case len(d.Values) != len(d.Times):
		return fault.Invalid("Data has %d Times and %d rows of Values", len(d.Times), len(d.Values))
	case len(d.StdDev) != columns:
		return fault.Invalid("Data.StdDev has %d values for %d columns", len(d.StdDev), columns)
	}
	for column, deviation := range d.StdDev {
		if !(deviation >= 0) || math.IsInf(deviation, 0) {
			return fault.Invalid("Data.StdDev[%d] is %g: it must be finite and not negative", column, deviation)
		}
	}
	for column, component := range d.Components {
		if component < 0 || component >= dim {
			return fault.Invalid("Data.Components[%d] is %d, and the state has %d components", column, component, dim)
		}
	}
	for row, values := range d.Values {
		if t := d.Times[row]; math.IsNaN(t) || math.IsInf(t, 0) {
			return fault.Invalid("Data.Times[%d] is %g", row, t)
		}
		if len(values) != columns {
			return fault.Invalid("row %d of Data.Values has %d values for %d columns", row, len(values), columns)
		}
		for column, value := range values {
			if math.IsInf(value, 0) {
				return fault.Invalid("Data.Values[%d][%d] is %g", row, column, value)
			}
		}
	}
	return nil
}
