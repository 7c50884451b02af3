package driver

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// Delay is what a delay equation has in the place of a plain function.
type Delay struct {
	F       func(dy []float64, t float64, y []float64, lagged [][]float64)
	Lags    []float64
	History func(y []float64, t float64) // nil for Y0
}

// newEquation returns an equation that counts among the march's. For a delay
// equation, past writes the solution at a time after T0.
func (m *March) newEquation(d measure.Definition, past func(y []float64, t float64)) *measure.Equation {
	if m.Delay != nil {
		d.F = m.delayed(past)
	}
	m.equations = append(m.equations, measure.NewEquation(d))
	return m.equations[len(m.equations)-1]
}

// delayed returns the delay equation as a plain function.
func (m *March) delayed(past func(y []float64, t float64)) func(dy []float64, t float64, y []float64) {
	d, lags := len(m.Y0), m.Delay.Lags
	found, copied, lagged := make([]float64, len(lags)*d), make([]float64, len(lags)*d), make([][]float64, len(lags))
	foundAt, foundFrom := math.NaN(), math.NaN()
	return func(dy []float64, t float64, y []float64) {
		// A Jacobian takes many calls at one time.
		for k := 0; k < len(lags) && (t != foundAt || m.Now() != foundFrom); k++ {
			switch y, then := found[k*d:][:d:d], t-lags[k]; {
			case then > m.T0:
				past(y, then)
			case m.Delay.History == nil:
				copy(y, m.Y0)
			default:
				linalg.Fill(y, math.NaN())
				m.Delay.History(y, then)
			}
		}
		foundAt, foundFrom = t, m.Now()
		copy(copied, found)
		for k := range lagged {
			lagged[k] = copied[k*d:][:d:d]
		}
		m.Delay.F(dy, t, y, lagged)
	}
}

// filteredPast writes the filter's mean at t. Where a lag is shorter than the
// step, that is the prediction from the newest state.
func (m *March) filteredPast(y []float64, t float64) {
	if m.past.At(y, t) {
		return
	}
	s := m.newest()
	clear(y)
	for k := s.Layout().Order; k >= 0; k-- {
		linalg.ScaleAndAdd(y, (t-s.T)/s.H, y, s.Mean()[k*len(y):])
	}
}

func (m *March) beginDelay() {
	horizon := slices.Max(m.Delay.Lags)
	m.past = defect.NewPast(m.filter.Layout(), horizon)
	if m.estimator != nil {
		m.estimator.Past = defect.NewPast(m.filter.Layout(), horizon)
	}
	m.addEchoes()
}

// mostEchoes bounds the stops that wait on account of delays. The step control
// copes with the smoother kinks that are left out.
const mostEchoes = 200

// addEchoes adds a stop wherever the lags carry a break at the present time.
// Each passage moves it to a higher derivative, until the prior cannot see it.
func (m *March) addEchoes() {
	room := mostEchoes
	for _, s := range m.stops {
		if s.echo {
			room--
		}
	}
	generation := []float64{m.Now()}
	for passage := 0; passage <= m.control.Order && (passage == 0 || len(generation)*len(m.Delay.Lags) <= room); passage++ {
		var next []float64
		for _, t := range generation {
			for _, lag := range m.Delay.Lags {
				near := func(other float64) bool { return math.Abs(t+lag-other) < 1e-13*(math.Abs(t)+lag) }
				if t+lag < m.T1 && !near(m.T1) && !slices.ContainsFunc(next, near) {
					next = append(next, t+lag)
					if !slices.ContainsFunc(m.stops, func(s stop) bool { return s.breaks && near(s.t) }) {
						m.stops, room = append(m.stops, stop{t: t + lag, breaks: true, echo: true}), room-1
					}
				}
			}
		}
		generation = next
	}
	m.sortStops()
}
