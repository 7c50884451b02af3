package fit

import (
	"slices"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/smoother"
)

// mostCoupled limits the components that an Output may couple where the solver
// keeps them apart, since the cost is cubic in them.
const mostCoupled = 100

// fenrir scores the data from the end of the solve to its start, each given
// those that came before.
func (e *evaluation) fenrir(pass *raw.Pass) error {
	return e.filterData(pass, func(f *smoother.Fenrir, state int) { f.Retreat(state) })
}

// filterData visits the moments against the direction of the solve. move takes
// the filter to the state of each.
//
// Where the noise is not Gaussian or the Output not linear, it linearises each
// residual at the predicted state.
func (e *evaluation) filterData(pass *raw.Pass, move func(f *smoother.Fenrir, state int)) error {
	g, l := e.gauge, pass.Posterior.Layout()
	if g.Output != nil && l.Block != l.Dim() && l.Dim() > mostCoupled {
		return fault.Invalid("an Output couples %d components, over Fenrir's limit of %d: use the Classical likelihood", l.Dim(), mostCoupled)
	}
	f := pass.Posterior.NewFenrir(pass.Scale, g.Output != nil)
	order, place := slices.Backward(g.moments), g.count
	forward := pass.Config.T0 <= pass.Config.T1
	if !forward {
		order, place = slices.All(g.moments), 0
	}
	components, y, slopes := []int{0}, []float64(nil), []float64{0}
	if g.Output != nil {
		components, y, slopes = indices(pass.Dim()), make([]float64, pass.Dim()), make([]float64, pass.Dim())
	}
	observe := func(residual float64) float64 { return f.Observe(components, slopes, residual) }

	for _, m := range order {
		if forward {
			place -= len(m.data)
		}
		move(f, locate(pass.Posterior, m.t).State)
		for i, d := range m.data {
			var model float64
			var err error
			if g.Output == nil {
				components[0] = g.component(d.column)
				model = f.Mean(components[0])
				slopes[0] = g.Noise.slope(d.value, model, g.levelOf(d))
			} else {
				for j := range y {
					y[j] = f.Mean(j)
				}
				model, err = g.linearize(slopes, d, m.t, y, pass.Config.Tolerance.Size(0, 0))
			}
			if err == nil {
				err = e.record(place+i, d, model, observe)
			}
			if err != nil {
				return err
			}
		}
		if !forward {
			place += len(m.data)
		}
	}
	return nil
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
