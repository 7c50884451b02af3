package diffeq_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func requireInvalid(t *testing.T, cause string, p diffeq.Problem, s *diffeq.Settings) {
	t.Helper()
	_, err := diffeq.Solve(t.Context(), p, s)
	require.ErrorIs(t, err, diffeq.ErrInvalid, cause)
	require.ErrorContains(t, err, cause)
}

func TestBadProblemsAreNamed(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for cause, spoil := range map[string]func(*diffeq.IVP){
		"F is nil":       func(p *diffeq.IVP) { p.F = nil },
		"Y0 is empty":    func(p *diffeq.IVP) { p.Y0 = nil },
		"Y0[0]":          func(p *diffeq.IVP) { p.Y0[0] = nan },
		"T0":             func(p *diffeq.IVP) { p.T0 = -inf },
		"T1 is NaN":      func(p *diffeq.IVP) { p.T1 = nan },
		"T1 is +Inf":     func(p *diffeq.IVP) { p.T1 = inf },
		"Derivatives[1]": func(p *diffeq.IVP) { p.Derivatives = [][]float64{{1}, {1, 2}} },
		"Bandwidth":      func(p *diffeq.IVP) { p.Bandwidth = -1 },
		"Mass is 2×2":    func(p *diffeq.IVP) { p.Mass = mat.NewDense(2, 2, nil) },
		"Mass is a nil":  func(p *diffeq.IVP) { p.Mass = (*mat.Dense)(nil) },
		"Jumps[0]":       func(p *diffeq.IVP) { p.Jumps = []diffeq.Jump{{T: 2}} },
		"Jumps[1]":       func(p *diffeq.IVP) { p.Jumps = []diffeq.Jump{{}, {T: nan}} },
		"G of Events[0]": func(p *diffeq.IVP) { p.Events = []diffeq.Event{{}} },
		"Direction": func(p *diffeq.IVP) {
			p.Events = []diffeq.Event{{G: func(t float64, _ []float64) float64 { return t }, Direction: 2}}
		},
		"did not assign entry 1": func(p *diffeq.IVP) { p.Y0 = []float64{1, 1} },
	} {
		p := decay(1)
		spoil(&p)
		requireInvalid(t, cause, p, nil)
	}
	requireInvalid(t, "nil", nil, nil)
	requireInvalid(t, "nil", (*diffeq.IVP)(nil), nil)
}

func TestBadSettingsAreNamed(t *testing.T) {
	nan := math.NaN()
	for cause, s := range map[string]diffeq.Settings{
		"RelTol":                  {RelTol: nan},
		"AbsTol":                  {AbsTol: -1},
		"AbsTols has 2":           {AbsTols: []float64{1, 1}},
		"AbsTols[0]":              {AbsTols: []float64{math.Inf(1)}},
		"AbsTol and AbsTols":      {AbsTol: 1, AbsTols: []float64{1}},
		"Step is -":               {Step: -0.1},
		"limit of 1e+09":          {Step: 1e-12},
		"SaveAt":                  {Step: 1e-8},
		"Step and Grid":           {Step: 0.1, Grid: []float64{0, 1}},
		"Grid[2]":                 {Grid: []float64{0, 0.6, 0.5, 1}},
		"Grid[1]":                 {Grid: []float64{0, nan, 1}},
		"Grid must begin":         {Grid: []float64{0, 0.5}},
		"longer than MaxStep":     {Step: 0.5, MaxStep: 0.1},
		"MaxSteps":                {MaxSteps: -1},
		"SaveAt[0]":               {SaveAt: []float64{2}},
		"SaveAt[1]":               {SaveAt: []float64{0.5, 0.2}},
		"Order":                   {Prior: prior.IWP{Order: 12}},
		"by value":                {Prior: &prior.IWP{Order: 2}},
		"LengthScale":             {Prior: prior.Matern{LengthScale: -1}},
		"Rate":                    {Prior: prior.IOUP{Rate: mat.NewDense(2, 2, nil)}},
		"Linearization":           {Linearization: 99},
		"Diffusion":               {Diffusion: -1},
		"DiffusionScale":          {DiffusionScale: 2},
		"GlobalTol refines":       {GlobalTol: 1e-6, Step: 0.1},
		"GlobalTol needs":         {GlobalTol: 1e-6, RawPosterior: true},
		"EKL":                     {Linearization: measure.EKL},
		"SharedEK1":               {Linearization: measure.SharedEK1, Prior: prior.IWP{Order: 6}},
		"Operators[0]":            {Operators: []measure.Operator{nil}},
		"Conserved":               {Operators: []measure.Operator{measure.Conserved(nil)}},
		"Constraint":              {Operators: []measure.Operator{measure.Constraint(func(_ float64, y []float64) float64 { return y[0] })}},
		"ODE.Noise":               {Operators: []measure.Operator{measure.ODE{Noise: []float64{1, 1}}}},
		"Data.StdDev":             {Operators: []measure.Operator{measure.Data{Times: []float64{1}, Values: [][]float64{{1}}}}},
		"data at t=3":             {Operators: []measure.Operator{measure.Data{Times: []float64{3}, Values: [][]float64{{1}}, StdDev: []float64{1}}}},
		"needs derivative 2":      {Operators: []measure.Operator{measure.ChainRule{}}, Prior: prior.IWP{Order: 1}},
		"FixedDiffusion rescales": {Operators: []measure.Operator{measure.ODE{Noise: []float64{1}}}, Diffusion: filter.FixedDiffusion},
	} {
		requireInvalid(t, cause, decay(1), &s)
	}
}

func TestHugeDenseCovarianceIsRefused(t *testing.T) {
	p := problems.Lorenz96(1_000_000).IVP
	requireInvalid(t, "limit MaxMemory", p, &diffeq.Settings{Linearization: measure.EK1})
}

func TestNaNAfterTheStartKeepsTheStart(t *testing.T) {
	p := scalar(3, 1, func(t, _ float64) float64 { return 1 + 0*math.Sqrt(-t) })
	for _, s := range []*diffeq.Settings{nil, {Step: 0.1}, {Linearization: measure.EK0, SaveAt: []float64{0, 1}}} {
		solution, err := diffeq.Solve(t.Context(), p, s)
		require.ErrorIs(t, err, diffeq.ErrNotFinite)
		require.Equal(t, diffeq.Point{T: 0, Mean: []float64{3}, StdDev: []float64{0}}, solution.Final())
		require.Len(t, slices.Collect(solution.Points()), 1)
	}
}

func TestBlowUpKeepsTheGoodPart(t *testing.T) {
	for _, s := range []*diffeq.Settings{nil, {Linearization: measure.EK0}, {RelTol: 1e-3}, {Step: 0.01}} {
		solution, err := diffeq.Solve(t.Context(), scalar(1, 2, func(_, y float64) float64 { return y * y }), s)
		require.ErrorIs(t, err, diffeq.ErrStepTooSmall)
		require.InDelta(t, 1, solution.Final().T, 0.011)
		require.Less(t, solution.Stats().Steps, 5000)
		requireCovers(t, []float64{10}, at(t, solution, 0.9), 0.01)
	}
}

func TestStepOutsideTheDomainIsRetried(t *testing.T) {
	p := scalar(1, 1.9, func(_, y float64) float64 { return -math.Sqrt(y) })
	require.InDelta(t, 0.0025, solve(t, p, nil).Final().Mean[0], 1e-9)
	require.InDelta(t, 0.0025, solve(t, p, &diffeq.Settings{Prior: prior.IWP{Order: 1}, RelTol: 1e-4, MaxStep: 2}).Final().Mean[0], 1e-4)
}

func TestLimitsKeepTheGoodPart(t *testing.T) {
	p := problems.Oscillator()
	for _, s := range []*diffeq.Settings{{MaxSteps: 100}, {MaxMemory: 1 << 19, RelTol: 1e-13}} {
		solution, err := diffeq.Solve(t.Context(), p.IVP, s)
		require.ErrorIs(t, err, diffeq.ErrMaxSteps)
		last := solution.Final()
		require.Greater(t, last.T, 1.0)
		require.InDelta(t, math.Cos(last.T), last.Mean[0], 1e-6)
	}
}

func TestCancellationKeepsTheGoodPart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := problems.Oscillator().IVP
	p.T1 = 1e6
	solution, err := diffeq.Solve(ctx, p, &diffeq.Settings{Progress: func(p diffeq.Progress) {
		if p.Stats.Steps == 1000 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 1000, solution.Stats().Steps)
	last := solution.Final()
	requireCovers(t, []float64{math.Cos(last.T)}, last, 1e-5)

	solution, err = diffeq.Solve(ctx, p, nil)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, p.Y0, solution.Final().Mean)
}

func TestBadLookUps(t *testing.T) {
	solution := solve(t, decay(1), &diffeq.Settings{SaveAt: []float64{0.3}, RawPosterior: true})
	for _, time := range []float64{-1, 0, 0.4, 2, math.NaN(), math.Inf(1)} {
		_, err := solution.At(time)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
		_, err = solution.Cov(time)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
		_, err = solution.Sample([]float64{0.3, time}, nil)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
	_, err := solution.Derivative(12, 1)
	require.ErrorIs(t, err, diffeq.ErrInvalid)
	_, err = solution.ErrorEstimate(1)
	require.ErrorIs(t, err, diffeq.ErrInvalid)
}
