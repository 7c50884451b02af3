package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/scoring"
)

const (
	defaultTolerance  = 1e-6
	defaultIterations = 200

	// Far along a prior or a profile, a point whose solve takes more steps is rejected.
	remoteSteps = 100_000

	// An unknown level of noise is at least this share of the data's size, below
	// which the solver's rounding would count.
	leastLevel = 1e-8
)

// A task is a checked problem with its settings.
type task struct {
	Problem
	settings  Settings
	variables []scoring.Variable // the parameters, then the logarithms of the unknown levels
	names     []string
	start     []float64
	exact     likelihood // the one that the answer rests on
}

func newTask(ctx context.Context, p Problem, s *Settings) (*task, error) {
	t := &task{Problem: p, settings: *cmp.Or(s, &Settings{})}
	t.Params, t.Experiments = slices.Clone(p.Params), slices.Clone(p.Experiments)
	t.exact = likelihood{ctx: ctx, params: len(p.Params), kind: t.settings.Likelihood, solver: t.settings.solver()}
	if t.exact.kind == AutoLikelihood || t.exact.kind > Classical {
		if t.exact.kind = Classical; fixesSteps(&t.exact.solver) {
			t.exact.kind = Fenrir
		}
	}
	if err := cmp.Or(t.settings.check(), t.addParams()); err != nil {
		return nil, err
	}
	for i := range t.Experiments {
		data, err := newSeries(&t.Experiments[i])
		if err == nil && data.count == 0 {
			err = fault.Invalid("every value of the Data is missing")
		}
		if err != nil {
			return nil, fmt.Errorf("fit: Experiments[%d]: %w", i, err)
		}
		t.exact.series = append(t.exact.series, data)
	}
	t.addLevels()
	t.setTolerance()
	return t, nil
}

func (t *task) addParams() error {
	if len(t.Params) == 0 {
		return fault.Invalid("Params is empty")
	}
	for j, p := range t.Params {
		name, start := cmp.Or(p.Name, fmt.Sprintf("theta[%d]", j)), p.Start
		b := *cmp.Or(p.Bounds, &Interval{math.Inf(-1), math.Inf(1)})
		if b.Min == b.Max {
			start = b.Min
		}
		switch {
		case !(b.Min <= b.Max):
			return fault.Invalid("parameter %s has the Bounds %g to %g", name, b.Min, b.Max)
		case !finite(start):
			return fault.Invalid("parameter %s starts at %g", name, start)
		case start < b.Min || start > b.Max:
			return fault.Invalid("parameter %s has the Start %g, outside its Bounds of %g to %g", name, start, b.Min, b.Max)
		}
		v := scoring.Variable{Min: b.Min, Max: b.Max, Scale: cmp.Or(math.Abs(start), min(b.Max-b.Min, 1), 1)}
		t.variables, t.names, t.start = append(t.variables, v), append(t.names, name), append(t.start, start)
	}
	return nil
}

// addLevels adds a variable for each kind of noise whose level is unknown. It
// starts at the scatter between neighbouring values.
func (t *task) addLevels() {
	for noise := Gaussian; noise <= NegativeBinomial; noise++ {
		var size, squares, count float64
		for _, s := range t.exact.series {
			if s.Noise != noise || s.knownNoise() || s.Levels != nil {
				continue
			}
			s.level = len(t.variables)
			columns, _ := s.byColumn()
			for _, column := range columns {
				for i, y := range column {
					size = max(size, math.Abs(y), 1e-100)
					if i > 0 && i < len(column)-1 {
						r := noise.residual(y, (column[i-1]+column[i+1])/2, 1)
						squares, count = squares+r*r/1.5, count+1
					}
				}
			}
		}
		if size == 0 {
			continue
		}
		v := scoring.Variable{Scale: size, Log: true, Min: math.Log(leastLevel * size), Max: math.Inf(1)}
		level := cmp.Or(math.Sqrt(squares/max(count, 1)), size/10)
		if noise != Gaussian {
			v.Scale, v.Min, level = 1, math.Log(leastLevel), min(level, 0.5)
		}
		if noise.counts() {
			v.Min = math.Log(1e-3) // beyond which it is Poisson's
		}
		t.variables, t.start = append(t.variables, v), append(t.start, v.Clamp(math.Log(level)))
		t.names = append(t.names, "noise")
	}
}

// setTolerance makes the solver's tolerances explicit, so that they can be
// scaled. The absolute one follows data that are small.
func (t *task) setTolerance() {
	solver, size := &t.exact.solver, 1.0
	solver.RelTol = cmp.Or(solver.RelTol, defaultTolerance)
	for _, s := range t.exact.series {
		columns, _ := s.byColumn()
		for _, column := range columns {
			size = min(size, cmp.Or(floats.Norm(column, math.Inf(1)), 1))
		}
	}
	if solver.AbsTols == nil {
		solver.AbsTol = cmp.Or(solver.AbsTol, 1e-3*size*solver.RelTol)
	}
}

// scaled returns the settings with every tolerance multiplied by a factor.
func scaled(solver diffeq.Settings, factor float64) diffeq.Settings {
	solver.RelTol, solver.AbsTol, solver.AbsTols = factor*solver.RelTol, factor*solver.AbsTol, slices.Clone(solver.AbsTols)
	floats.Scale(factor, solver.AbsTols)
	return solver
}

// optimizer returns the minimisation that ends when less than the given gain in
// log-likelihood remains.
func (t *task) optimizer(tolerance float64) *scoring.Problem {
	return &scoring.Problem{
		Variables: slices.Clone(t.variables), Tolerance: tolerance,
		Iterations: cmp.Or(t.settings.MaxIterations, defaultIterations), Workers: crew.Size(t.settings.Workers),
	}
}

// hold fixes the variables from first up to end at their values in x.
func hold(p *scoring.Problem, x []float64, first, end int) *scoring.Problem {
	for j := first; j < end; j++ {
		p.Variables[j].Min, p.Variables[j].Max = x[j], x[j]
	}
	return p
}
