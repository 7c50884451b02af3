package ensemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/boundary"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/stream"
)

// A Branch is one solution of a boundary value problem.
type Branch struct {
	Start  []float64 // y(T0) of the path without noise
	Weight float64

	// The paths from First on, Count of them, belong to it.
	First, Count int
}

// Branches returns the solutions that Run found of a diffeq.BVP, heaviest first.
// The paths are shared among them by weight.
//
// Run shoots for them from the centre of the prior that Settings.StartStdDev
// describes, and from 100 draws of it. A solution's weight is its posterior
// probability: the prior's density at its start, over the determinant of the
// conditions' Jacobian. Each path then meets the conditions under its own noise.
// Shooting does not suit thin layers or an F that is singular at T0, which
// [diffeq.Solve] handles.
func (e *Ensemble) Branches() []Branch {
	branches := slices.Clone(e.branches)
	for i := range branches {
		branches[i].Start = slices.Clone(branches[i].Start)
	}
	return branches
}

// conditions are those of a boundary value problem.
type conditions struct {
	residuals func(res, y0, y1 []float64)
	stdDevs   []float64 // of the prior on the start
}

// mostShot bounds the components of a problem, each of which costs a path for
// every Jacobian.
const mostShot = 1000

// takeBoundary keeps the conditions of a BVP, and returns the initial value
// problem from its guess. It returns other problems as they are.
func (p *plan) takeBoundary(problem diffeq.Problem, s *Settings) (diffeq.Problem, error) {
	if pointer, ok := problem.(*diffeq.BVP); ok && pointer != nil {
		problem = *pointer
	}
	b, ok := problem.(diffeq.BVP)
	switch {
	case !ok && s.StartStdDev != nil:
		return nil, fault.Invalid("StartStdDev is for a BVP; Propagate carries an uncertain start")
	case !ok:
		return problem, nil
	case b.Dim > mostShot:
		return nil, fault.Invalid("Dim is %d, over the limit of %d for shooting", b.Dim, mostShot)
	case s.StartStdDev != nil && len(s.StartStdDev) != b.Dim:
		return nil, fault.Invalid("StartStdDev has %d values for %d components", len(s.StartStdDev), b.Dim)
	}
	if err := (boundary.Definition{F: b.F, BC: b.BC, Dim: b.Dim, T0: b.T0, T1: b.T1}).Check(); err != nil {
		return nil, err
	}
	guess := make([]float64, b.Dim)
	if b.Guess != nil {
		b.Guess(guess, b.T0)
	}
	p.boundary = &conditions{b.BC, make([]float64, b.Dim)}
	for i, v := range guess {
		stdDev := 2 * max(1, math.Abs(v))
		if s.StartStdDev != nil {
			stdDev = s.StartStdDev[i]
		}
		if !(stdDev > 0 && stdDev+math.Abs(v) < math.Inf(1)) {
			return nil, fault.Invalid("component %d has the Guess %g at T0 and the StartStdDev %g", i, v, stdDev)
		}
		p.boundary.stdDevs[i] = stdDev
	}
	return diffeq.IVP{F: b.F, Y0: guess, T0: b.T0, T1: b.T1}, nil
}

// shoot finds a start whose path meets the conditions, by Newton's method with
// damping, and leaves that path in the walker. It returns the logarithm of the
// size of the Jacobian's determinant.
func (w *walker) shoot(guess []float64, walkFrom func(y0 []float64) error) (logDet float64, err error) {
	d := w.dim
	miss := func(res []float64, _ float64, y0 []float64) error {
		if err := walkFrom(y0); err != nil {
			return err
		}
		linalg.Fill(res, math.NaN())
		w.boundary.residuals(res, slices.Clone(y0), slices.Clone(w.newestRow()))
		if i := linalg.FirstNonFinite(res); i >= 0 {
			return fault.NotFinite("BC gave %g for residual %d, or did not assign it", res[i], i)
		}
		return nil
	}
	at := jacobian.Point{Arguments: slices.Clone(guess), Value: make([]float64, d), Sizes: w.boundary.stdDevs}
	if err := miss(at.Value, 0, at.Arguments); err != nil {
		return 0, err
	}
	differences, slopes := jacobian.NewDifferences(d, d, miss), linalg.New(d, d)
	var lu mat.LU
	correct := func(correction []float64) (size float64) {
		_ = lu.SolveVecTo(mat.NewVecDense(d, correction), false, mat.NewVecDense(d, at.Value)) // a poor one fails to converge
		return math.Sqrt(linalg.SumOfSquaredRatios(correction, at.Sizes))
	}
	from, correction, left := make([]float64, d), make([]float64, d), make([]float64, d)
	for range 30 {
		if err := differences.Columns(&slopes, 0, d, &at); err != nil {
			return 0, err
		}
		lu.Factorize(slopes.Dense())
		if logDet, _ = lu.LogDet(); math.IsInf(logDet, 0) {
			break
		}
		copy(from, at.Arguments)
		size, damping := correct(correction), 1.0
		for ; damping > 1e-3; damping /= 2 {
			linalg.ScaleAndAdd(at.Arguments, -damping, correction, from)
			if err = miss(at.Value, 0, at.Arguments); err == nil && size < 1e-9 {
				return logDet, nil
			} else if err == nil && correct(left) < size {
				break
			}
		}
		if damping <= 1e-3 {
			break
		}
	}
	return 0, cmp.Or(w.ctx.Err(), fmt.Errorf("%w: shooting from %g did not meet the boundary conditions", fault.ErrNoConvergence, guess))
}

func (p *plan) findBranches(ctx context.Context, seed uint64) (branches []Branch, err error) {
	const shots = 100
	w, centre, stdDevs := p.newWalker(ctx), p.config.Y0, p.boundary.stdDevs
	w.values, w.noise = make([]float64, 0, p.grid.rows*p.dim), newNoise(1, p.dim)
	guess, random := slices.Clone(centre), stream.New(seed, -2)
	apart := func(a, b []float64) float64 {
		return linalg.SumOfSquaredRatios(floats.SubTo(make([]float64, p.dim), a, b), stdDevs)
	}
	for range shots + 1 {
		logDet, failure := w.shoot(guess, w.walk)
		if ctx.Err() != nil || errors.Is(failure, fault.ErrInvalid) {
			return nil, cmp.Or(ctx.Err(), failure)
		}
		start := slices.Clone(w.values[:p.dim])
		if err = cmp.Or(err, failure); failure == nil && !slices.ContainsFunc(branches, func(b Branch) bool { return apart(b.Start, start) < 1e-10 }) {
			branches = append(branches, Branch{Start: start, Weight: -apart(start, centre)/2 - logDet})
		}
		for i := range guess {
			guess[i] = centre[i] + stdDevs[i]*random.NormFloat64()
		}
	}
	if branches == nil {
		return nil, fmt.Errorf("%w, and so it went from %d other starts; give a Guess, or use diffeq.Solve", err, shots)
	}

	slices.SortFunc(branches, func(a, b Branch) int { return cmp.Compare(b.Weight, a.Weight) })
	logWeights := make([]float64, len(branches))
	for i, b := range branches {
		logWeights[i] = b.Weight
	}
	for i := range branches {
		branches[i].Weight = math.Exp(logWeights[i] - floats.LogSumExp(logWeights))
	}
	return branches, nil
}

// branchCourses shares the paths among the solutions, and calibrates each one's noise.
func (p *plan) branchCourses(ctx context.Context, s *Settings, paths int) (func(path int) *course, []Branch, error) {
	branches, err := p.findBranches(ctx, s.Seed)
	if err != nil {
		return nil, nil, err
	}
	courses, weight, first := make([]course, len(branches)), 0.0, 0
	for i := range branches {
		b := &branches[i]
		weight += b.Weight
		b.First, b.Count = first, int(math.Round(weight*float64(paths)))-first
		if first += b.Count; b.Count > 0 {
			noise, err := p.noiseFrom(ctx, b.Start, s.Seed)
			if err != nil {
				return nil, nil, err
			}
			courses[i] = course{b.Start, noise, s.Seed}
		}
	}
	return func(path int) *course {
		return &courses[sort.Search(len(branches), func(i int) bool { return path < branches[i].First+branches[i].Count })]
	}, branches, nil
}
