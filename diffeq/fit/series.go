package fit

import (
	"cmp"
	"math"
	"slices"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
)

// A series is an experiment whose data are checked and put in order of time.
type series struct {
	*Experiment
	moments []moment
	count   int // of the values in all the moments
	columns int
	level   int // the index among the variables of the logarithm of an unknown level, or -1
}

// A moment is the values that were measured at one time.
type moment struct {
	t    float64
	data []datum
}

type datum struct {
	value       float64
	row, column int
}

func newSeries(e *Experiment) (*series, error) {
	s, d := &series{Experiment: e, level: -1}, &e.Data
	switch {
	case len(d.Values) != len(d.Times):
		return nil, fault.Invalid("Data has %d Times and %d rows of Values", len(d.Times), len(d.Values))
	case len(d.Times) == 0:
		return nil, fault.Invalid("Data is empty")
	}
	s.columns = len(d.Values[0])
	if err := cmp.Or(s.checkShape(), s.checkNoise()); err != nil {
		return nil, err
	}

	rows := indices(len(d.Times))
	slices.SortStableFunc(rows, func(i, j int) int { return cmp.Compare(d.Times[i], d.Times[j]) })
	all := make([]datum, 0, len(rows)*s.columns)
	for _, row := range rows {
		for column, value := range d.Values[row] {
			if math.IsNaN(value) {
				continue
			}
			if n := len(s.moments); n == 0 || s.moments[n-1].t != d.Times[row] {
				s.moments = append(s.moments, moment{d.Times[row], all[len(all):]})
			}
			last := &s.moments[len(s.moments)-1]
			all, last.data = append(all, datum{value, row, column}), last.data[:len(last.data)+1]
		}
	}
	s.count = len(all)
	return s, nil
}

// checkShape leaves to package measure what any Data must satisfy. The size of
// the state is not known before a solve.
func (s *series) checkShape() error {
	d := s.Data
	if s.Model == nil {
		return fault.Invalid("Model is nil")
	}
	if s.Output != nil && d.Components != nil {
		return fault.Invalid("Output and Data.Components both say what the columns measure: set one")
	}
	if d.Components != nil {
		s.columns = len(d.Components)
	}
	if d.Components = nil; d.StdDev == nil {
		d.StdDev = make([]float64, s.columns)
	}
	_, err := d.Conditions(measure.Start{Y: make([]float64, s.columns)})
	return err
}

func (s *series) checkNoise() error {
	sources := 0
	for _, given := range []bool{s.Data.StdDev != nil, s.StdDevs != nil, s.Levels != nil} {
		if given {
			sources++
		}
	}
	switch {
	case s.Noise < Gaussian || s.Noise > NegativeBinomial:
		return fault.Invalid("Noise %d is unknown", int(s.Noise))
	case sources > 1:
		return fault.Invalid("Data.StdDev, StdDevs and Levels each give the level of the noise: set one")
	case sources > 0 && s.Noise == Poisson:
		return fault.Invalid("Poisson noise has no level: leave Data.StdDev, StdDevs and Levels nil")
	case s.StdDevs != nil && len(s.StdDevs) != len(s.Data.Values):
		return fault.Invalid("StdDevs has %d rows and Data.Values has %d", len(s.StdDevs), len(s.Data.Values))
	}
	if column := slices.Index(s.Data.StdDev, 0); column >= 0 {
		return fault.Invalid("Data.StdDev[%d] is 0: it must be positive; leave StdDev nil to have it estimated", column)
	}
	for row, values := range s.Data.Values {
		if s.StdDevs != nil && len(s.StdDevs[row]) != s.columns {
			return fault.Invalid("row %d of StdDevs has %d values for %d columns", row, len(s.StdDevs[row]), s.columns)
		}
		for column, value := range values {
			switch {
			case math.IsNaN(value):
			case !s.Noise.admits(value):
				return fault.Invalid("Data.Values has %g in row %d, column %d, which this Noise cannot give", value, row, column)
			case s.StdDevs != nil && !positive(s.StdDevs[row][column]):
				return fault.Invalid("StdDevs has %g in row %d, column %d: it must be finite and positive", s.StdDevs[row][column], row, column)
			}
		}
	}
	return nil
}

// checkState checks the columns against the size of the state.
func (s *series) checkState(dim int) error {
	if s.Output == nil && s.Data.Components == nil && s.columns != dim {
		return fault.Invalid("row 0 of Data.Values has %d values, and the state has %d components: set Data.Components", s.columns, dim)
	}
	for column, component := range s.Data.Components {
		if component < 0 || component >= dim {
			return fault.Invalid("Data.Components[%d] is %d, and the state has %d components", column, component, dim)
		}
	}
	return nil
}

func finite(x float64) bool   { return math.Abs(x) <= math.MaxFloat64 }
func positive(x float64) bool { return x > 0 && finite(x) }

// knownNoise reports whether the level of the noise is given as numbers.
func (s *series) knownNoise() bool {
	return s.Data.StdDev != nil || s.StdDevs != nil || s.Noise == Poisson
}

func (s *series) component(column int) int {
	if s.Data.Components == nil {
		return column
	}
	return s.Data.Components[column]
}

// with returns the series of the given moments alone.
func (s *series) with(moments []moment) *series {
	part := *s
	part.moments, part.count = moments, 0
	for _, m := range moments {
		part.count += len(m.data)
	}
	return &part
}

// thinned returns the series with fewer times, evenly chosen for each column.
func (s *series) thinned() *series {
	columns, _ := s.byColumn()
	var moments []moment
	seen := make([]int, s.columns)
	for _, m := range s.moments {
		keep := false
		for _, d := range m.data {
			keep = keep || seen[d.column]%(1+(len(columns[d.column])-2)/searchMoments) == 0
			seen[d.column]++
		}
		if keep {
			moments = append(moments, m)
		}
	}
	return s.with(moments)
}

// byColumn returns, for each column, the values that are not missing in order of
// time, and their places among all the values.
func (s *series) byColumn() (values [][]float64, places [][]int) {
	values, places = make([][]float64, s.columns), make([][]int, s.columns)
	place := 0
	for _, m := range s.moments {
		for _, d := range m.data {
			values[d.column], places[d.column] = append(values[d.column], d.value), append(places[d.column], place)
			place++
		}
	}
	return values, places
}
