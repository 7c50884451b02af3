package ensemble

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// Propagate carries Gaussian uncertainty in x, such as initial values and
// parameters, through a model. Each call of model gets its own x, which its
// closures may keep. cov may be singular. A nil s means the defaults.
//
// By default it solves at the nodes of a cubature rule, which gives the mean and
// the variance accurately while the solution is a smooth function of x. The nodes
// lie up to 3.8 standard deviations from the mean. Set Paths to sample instead, as
// quantiles, chaos and thresholds need. [Ensemble.Spread] tells the variance that
// x causes from the solver's own.
//
// If any solve fails, or ctx is cancelled, Propagate returns what was solved
// together with an error. The Ensemble is nil if nothing was.
func Propagate(ctx context.Context, model func(x []float64) diffeq.Problem, mean []float64, cov mat.Symmetric, s *Settings) (*Ensemble, error) {
	s = cmp.Or(s, &Settings{})
	solver, err := s.solver()
	if err != nil {
		return nil, err
	}
	if model == nil {
		return nil, fault.Invalid("the model is nil")
	}
	axes, err := principalAxes(mean, cov)
	if err != nil {
		return nil, err
	}
	r := cubature(len(axes))
	if s.Paths > 0 {
		r = sampling(s.Paths, s.Seed)
	}
	const solutionBytes = 16 << 10 // about the least that one takes
	if err := checkBytes(float64(r.size)*solutionBytes, "set SummaryOnly"); err != nil && !s.SummaryOnly {
		return nil, err
	}
	e := &Ensemble{times: solver.SaveAt, saved: solver.SaveAt != nil, cubature: s.Paths == 0, summaryOnly: s.SummaryOnly}

	solve := func(index int) Path {
		z := make([]float64, len(axes))
		path := Path{Weight: r.node(z, index), Input: slices.Clone(mean)}
		for k, axis := range axes {
			linalg.ScaleAndAdd(path.Input, z[k], axis, path.Input)
		}
		switch path.Solution, path.Err = diffeq.Solve(ctx, model(slices.Clone(path.Input)), solver); {
		case path.Solution == nil:
		case s.SummaryOnly:
			path.reader = tabulate(path.Solution, e.times)
		default:
			path.reader = path.Solution
		}
		return path
	}
	if err = e.collect(ctx, r.size, crew.Size(s.Workers), solutionBytes, func() func(int) Path { return solve }); e.dim == 0 {
		return nil, err
	}
	return e, err
}

// solver returns the settings of Propagate's solves.
func (s *Settings) solver() (*diffeq.Settings, error) {
	solver := *cmp.Or(s.Solver, &diffeq.Settings{})
	switch {
	case s.Method != nil || s.Step != 0 || s.StartStdDev != nil:
		return nil, fault.Invalid("Method, Step and StartStdDev are for Run: Propagate solves as Solver says")
	case len(s.SaveAt) > 0 && len(solver.SaveAt) > 0:
		return nil, fault.Invalid("SaveAt and the SaveAt of Solver are both set: set one")
	}
	if solver.SaveAt = slices.Concat(s.SaveAt, solver.SaveAt); len(solver.SaveAt) == 0 && s.SummaryOnly {
		return nil, fault.Invalid("SummaryOnly needs SaveAt, since the solves have no steps in common")
	}
	return &solver, s.check()
}

// principalAxes returns as many vectors as cov has rank, whose outer products sum
// to it. It works on the correlations, so that units do not matter.
func principalAxes(mean []float64, cov mat.Symmetric) ([][]float64, error) {
	n := len(mean)
	if sym, ok := cov.(*mat.SymDense); cov == nil || ok && sym == nil || cov.SymmetricDim() != n || n == 0 {
		return nil, fault.Invalid("cov must have a row for each of the %d values of mean, and at least one", n)
	}
	stdDevs := make([]float64, n)
	for i := range n {
		if stdDevs[i] = math.Sqrt(cov.At(i, i)); !(math.Abs(mean[i])+stdDevs[i] < math.Inf(1)) {
			return nil, fault.Invalid("x[%d] has the mean %g and the variance %g", i, mean[i], cov.At(i, i))
		}
	}
	const rounding = 1e-10
	correlation := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			if c := cov.At(i, j); c != 0 {
				correlation.SetSym(i, j, c/stdDevs[i]/stdDevs[j])
			}
			if c := correlation.At(i, j); !(math.Abs(c) <= 1+rounding) {
				return nil, fault.Invalid("cov gives x[%d] and x[%d] the correlation %g", j, i, c)
			}
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(correlation, true) || eigen.RawValues()[0] < -rounding*float64(n) {
		return nil, fault.Invalid("cov is not positive semidefinite")
	}
	var axes [][]float64
	for k, value := range eigen.RawValues() {
		if value > 4*linalg.Epsilon*float64(n) {
			axis := mat.Col(nil, k, eigen.RawQ())
			for i := range axis {
				axis[i] *= math.Sqrt(value) * stdDevs[i]
			}
			axes = append(axes, axis)
		}
	}
	return axes, nil
}
