package fit

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// forward runs a filter that takes in the data as it goes. The data's innovations
// are the Filtering likelihood. With Z = 0 for the equation's conditions, DALTON
// is log p(data, Z = 0) - log p(Z = 0), which adds the equation's innovations in
// that filter and subtracts those in a filter without the data.
func (e *evaluation) forward(solver diffeq.Settings) (err error) {
	var blind *raw.Pass
	solver.Inference = filter.EKF{}
	if solver.Linearization == measure.Auto || solver.Linearization == measure.SharedEK1 {
		solver.Linearization = measure.EK1
	}
	fixed := solver.Diffusion == filter.FixedDiffusion || solver.Diffusion == filter.ComponentFixedDiffusion
	if e.kind == DALTON || fixed {
		if solver.Diffusion != filter.UnitDiffusion {
			solver.Diffusion = filter.FixedDiffusion
		}
		if blind, err = e.solve(solver); err != nil {
			return err
		}
		if solver.Diffusion == filter.FixedDiffusion {
			solver.Diffusion, solver.DiffusionScale = filter.UnitDiffusion, calibrate(blind)
		}
	}

	solver.Operators = append(slices.Clip(solver.Operators), e.gauge)
	pass, err := e.solve(solver)
	if err != nil {
		return err
	}
	if e.kind == DALTON {
		e.out.Rest = surprise(pass, blind)
	}
	states := pass.Posterior.States()
	return e.filterData(pass, func(f *smoother.Fenrir, n int) {
		for n > 0 && states[n-1].T == states[n].T { // to before the data were taken in
			n--
		}
		f.Forget(n)
	})
}

// calibrate rescales a pass with FixedDiffusion, and returns its σ². Each step
// counts by the variance that it adds. On an even grid that is the most likely
// value; on another, the rounding in a few tiny steps would set that one.
func calibrate(pass *raw.Pass) float64 {
	states, power := pass.Posterior.States(), float64(pass.Posterior.Layout().Order)+0.5
	var first, squares, weights float64
	for s := range steps(states) {
		first = cmp.Or(first, math.Pow(math.Abs(s.H), power))
		weight := math.Pow(math.Abs(s.H), power) / first
		for group := range s.Layout().Groups {
			squares += math.Pow(weight*linalg.RMS(s.Innovation(group)), 2)
			weights += weight * weight
		}
	}
	if first == 0 {
		return 1
	}
	least := rounding*linalg.Norm(states[len(states)-1].Mean())/10 + 1e-60 // where the prior fits exactly
	pass.Scale = []float64{max(math.Sqrt(squares), least) / math.Sqrt(weights)}
	sigma := pass.Scale[0] / first
	return sigma * sigma
}

// steps yields the states to which a step led.
func steps(states []filter.State) iter.Seq[*filter.State] {
	return func(yield func(*filter.State) bool) {
		for n := 1; n < len(states); n++ {
			if states[n].T != states[n-1].T && !yield(&states[n]) {
				return
			}
		}
	}
}

// A step whose noise is below this share of the state has only rounding for its
// residual, which tells nothing of the data.
const rounding = 1e-11

// surprise returns how much less likely the equation's residuals are in a pass
// with the data than in one without.
func surprise(informed, blind *raw.Pass) (sum float64) {
	without := map[[2]float64]float64{}
	for s := range steps(blind.Posterior.States()) {
		if s.Noise(0)[0]*s.Unit*blind.Scale[0] > rounding*linalg.Norm(s.Mean()) {
			without[[2]float64{s.T, s.H}] = s.LogDensity(blind.Scale)
		}
	}
	for s := range steps(informed.Posterior.States()) {
		if density, shared := without[[2]float64{s.T, s.H}]; shared {
			sum += density - s.LogDensity(informed.Scale)
		}
	}
	return sum
}

// Conditions makes the gauge a measure.Operator: each residual is standard normal.
func (g *gauge) Conditions(start measure.Start) ([]measure.Condition, error) {
	if err := g.checkState(len(start.Y)); err != nil {
		return nil, err
	}
	conditions, one := make([]measure.Condition, 0, g.count), []float64{1}
	floor := 1e-3*linalg.Norm(start.Y) + 1e-9
	for _, m := range g.moments {
		for _, d := range m.data {
			conditions = append(conditions, measure.Condition{
				Once: true, T: m.t, Size: 1, StdDev: one,
				Residual: func(dst []float64, t float64, y []float64) {
					g.predict(g.values, t, y)
					dst[0] = g.Noise.residual(d.value, g.values[d.column], g.levelOf(d))
				},
				Jacobian: func(dst *mat.Dense, t float64, y []float64) {
					_, _ = g.linearize(dst.RawRowView(0), d, t, y, floor) // the Residual has reported any failure
				},
			})
		}
	}
	return conditions, nil
}
