package chart

import (
	"fmt"
	"iter"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
)

// Fit is a solution against data, with a colour for each of the data's columns.
type Fit struct {
	// Of is one of the Solutions of a fit.Result, or an ensemble that carries the
	// uncertainty of the estimates. Its band is two standard deviations.
	Of    Source
	Data  measure.Data
	Names []string // of the columns, for the legend

	// Output, if not nil, writes what each column measures, in the place of
	// Data.Components. It is applied to the mean, and there is then no band. For
	// that of a fit.Experiment, pass the estimate as its last argument.
	Output func(out []float64, t float64, y []float64)
}

func (l Fit) addTo(f *figure) error {
	data := l.Data
	if len(data.Values) == 0 || len(data.Values) != len(data.Times) || len(data.Values[0]) == 0 {
		return fault.Invalid("Data has %d Times and %d rows of Values, and needs at least one value", len(data.Times), len(data.Values))
	}
	source, components := l.Of, data.Components
	if components == nil {
		components = upTo(len(data.Values[0]))
	}
	if l.Output != nil {
		if _, _, err := gridOf(l.Of); err != nil {
			return err
		}
		source = measured{l.Of, l.Output, len(components)}
		components = upTo(len(components))
	}
	r, err := read(source, components)
	if err != nil {
		return err
	}
	f.suggestLabels("t", "")
	for k := range components {
		column := make([]float64, len(data.Values))
		for n, row := range data.Values {
			if len(row) != len(components) {
				return fault.Invalid("row %d of Data.Values has %d values for %d columns", n, len(row), len(components))
			}
			column[n] = row[k]
		}
		colour := f.nextColour()
		name := r.name(l.Names, k)
		if l.Output != nil && k >= len(l.Names) { // it is no component of y
			name = fmt.Sprint("column ", k)
		}
		f.legend(name, append(f.meanInBand(r, k, 1, colour), f.dots(data.Times, column, colour))...)
	}
	return nil
}

// measured is the Source of some functions of a solution's mean.
type measured struct {
	state   Source
	output  func(out []float64, t float64, y []float64)
	columns int
}

func (m measured) of(p diffeq.Point) diffeq.Point {
	out := diffeq.Point{T: p.T, Mean: make([]float64, m.columns), StdDev: make([]float64, m.columns)}
	m.output(out.Mean, p.T, p.Mean)
	return out
}

func (m measured) At(t float64) (diffeq.Point, error) {
	p, err := m.state.At(t)
	if err != nil {
		return p, err
	}
	return m.of(p), nil
}

func (m measured) Points() iter.Seq[diffeq.Point] {
	return func(yield func(diffeq.Point) bool) {
		m.state.Points()(func(p diffeq.Point) bool { return yield(m.of(p)) })
	}
}
