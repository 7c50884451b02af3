package fit

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/raw"
	"github.com/probode/probode/internal/scoring"
	"github.com/probode/probode/measure"
)

const (
	defaultStarts = 20

	// The search works on at most so many times of each experiment, at this
	// tolerance, and ends a descent when this little remains to be gained.
	searchMoments, searchTolerance, searchGain = 500, 1e-5, 0.02

	searchIterations = 30 // and as many again for a descent that takes the lead
)

// A search looks for the basin of the highest maximum.
type search struct {
	*task
	rough likelihood
	rng   *rand.Rand

	best      *scoring.Optimum
	foundAt   int   // the attempt that first led to it
	hits      int   // the descents that have
	confirmed bool  // whether one was of another attempt
	failure   error // of the first descent that could not begin
}

func (t *task) newSearch() *search {
	s := &search{task: t, rough: t.exact, rng: rand.New(rand.NewPCG(t.settings.Seed, 0))}
	s.rough.series, s.rough.brief = nil, len(s.rough.solver.Operators) == 0
	for _, data := range t.exact.series {
		s.rough.series = append(s.rough.series, data.thinned())
	}
	if s.rough.kind == DALTON || s.rough.kind == Filtering { // which are chosen for having other optima
		return s
	}
	if solver := &s.rough.solver; fixesSteps(solver) {
		solver.Step, solver.Grid, solver.Prior, solver.Linearization = 0, nil, nil, measure.Auto
		solver.Diffusion, solver.DiffusionScale = filter.AutoDiffusion, 0
	}
	s.rough.kind, s.rough.solver = Classical, scaled(s.rough.solver, max(1, searchTolerance/s.rough.solver.RelTol))
	return s
}

// A way leads from a start to a point from which to descend, or else gives nil.
type way func(start []float64) []float64

func direct(start []float64) []float64 { return start }

// run tries each way of descending from the start, and then from other points,
// until a fit is beyond doubt or has been confirmed.
func (s *search) run() ([]float64, error) {
	starts := cmp.Or(s.settings.Starts, defaultStarts)
	for attempt := range starts {
		start, ways := s.start, []way{direct, s.lengthen, s.retime}
		switch {
		case attempt > 0 && attempt%3 == 0:
			start, ways = s.draw(attempt), []way{direct}
		case attempt > 0:
			start, ways = s.draw(attempt), []way{s.lengthen}
		}
		if attempt%8 == min(starts-1, 4) { // the dearest
			ways = append(ways, func(x []float64) []float64 { return s.temper(x, Filtering) })
		}
		for _, way := range ways {
			if x := way(start); x != nil {
				s.descend(x, attempt)
			}
			switch err := s.rough.ctx.Err(); {
			case s.best == nil && (err != nil || errors.Is(s.failure, diffeq.ErrInvalid) && attempt > 2):
				return nil, cmp.Or(err, s.failure)
			case s.best != nil && (err != nil || s.satisfied()):
				return s.best.X, err
			}
		}
	}
	if s.best == nil {
		return nil, s.failure
	}
	return s.best.X, nil
}

func (s *search) descend(x []float64, attempt int) {
	optimizer := s.optimizer(searchGain)
	optimizer.Iterations = min(optimizer.Iterations, searchIterations)
	o, err := optimizer.Minimize(s.rough.ctx, s.rough.terms, x)
	if o != nil && o.Remaining > searchGain && (s.best == nil || o.Value() < s.best.Value()) {
		further, _ := optimizer.Minimize(s.rough.ctx, s.rough.terms, o.X)
		o = cmp.Or(further, o)
	}
	switch {
	case o == nil:
		s.failure = cmp.Or(s.failure, err)
	case s.best == nil || s.handicapped(o) < s.best.Value()-0.5:
		s.best, s.hits, s.foundAt, s.confirmed = o, 1, attempt, false
	case s.handicapped(o) < s.best.Value()+0.5:
		s.hits, s.confirmed = s.hits+1, s.confirmed || attempt != s.foundAt
		if s.handicapped(o) < s.best.Value()-2*searchGain {
			s.best = o
		}
	}
}

// handicapped returns the value to compare with the best one. Evenly spaced data
// cannot tell an oscillation from one that makes whole turns more between them, so
// a solution that takes far more steps must fit clearly better.
func (s *search) handicapped(o *scoring.Optimum) float64 {
	if o.Cost > 2*s.best.Cost {
		return o.Value() + 2
	}
	if 2*o.Cost < s.best.Cost {
		return o.Value() - 2
	}
	return o.Value()
}

// satisfied reports whether further starts are unlikely to do better: the fit
// leaves nothing but noise, or it explains most of the data and several starts
// have led to it.
func (s *search) satisfied() bool {
	v := s.rough.judge(s.best.X, s.best.Residuals)
	white := v.correlation < 2.5 && !v.misfit()
	switch {
	case v.unexplained < 1e-6, white && (v.allKnown && v.unexplained < 0.5 || v.unexplained < 0.02):
		return true
	case !s.confirmed:
		return false
	case white:
		return s.hits >= 3 && v.unexplained < 0.5 || s.hits >= 6
	}
	return s.hits >= 3 && v.unexplained < 0.1 && !v.misfit()
}

// lengthen fits the first part of the data, and then ever more. Over a short
// time the solution is nearly linear in the parameters, so that there is one
// minimum; and each fit keeps the phase right for the next.
func (s *search) lengthen(x []float64) []float64 {
	optimizer := hold(s.optimizer(0.5), x, len(s.Params), len(x))
	optimizer.Iterations = min(optimizer.Iterations, 12)
	previous := 0
	for share := 1.0 / 16; share < 1; share *= math.Sqrt2 + 1e-9 {
		part, count := s.rough, 0
		part.series = nil
		for _, data := range s.rough.series {
			first := data.with(data.moments[:int(math.Ceil(share*float64(len(data.moments))))])
			part.series, count = append(part.series, first), count+first.count
		}
		if count <= max(previous, len(s.Params)+1) {
			continue
		}
		if o, _ := optimizer.Minimize(part.ctx, part.terms, x); o != nil {
			x, previous = o.X, count
		}
	}
	return x
}

// retime returns the best point that multiplies the rates by one power of ten, or
// nil if that power is 1. Rates that are wrong by decades leave the likelihood
// flat. It takes every parameter for a rate that the initial state does not show.
func (s *search) retime(x []float64) []float64 {
	var rates []int
	initial := s.initialStates(x)
	for j, v := range s.variables[:len(s.Params)] {
		moved := slices.Clone(x)
		if moved[j] = v.Clamp(0.9 * x[j]); slices.Equal(initial, s.initialStates(moved)) {
			rates = append(rates, j)
		}
	}
	var points [][]float64
	for _, power := range []int{0, -1, 1, -2, 2, -3, 3, -4, 4, -5, -6, -7, -8} {
		point := slices.Clone(x)
		for _, j := range rates {
			point[j] = s.variables[j].Clamp(x[j] * math.Pow10(power))
		}
		if !slices.ContainsFunc(points, func(other []float64) bool { return slices.Equal(point, other) }) {
			points = append(points, point)
		}
	}
	if best := s.bestOf(points); best != nil && !slices.Equal(best, x) {
		return s.lengthen(best)
	}
	return nil
}

func (s *search) initialStates(x []float64) (all []float64) {
	for _, e := range s.Experiments {
		if c, err := raw.Describe(e.Model(slices.Clone(x[:len(s.Params)]))); err == nil {
			all = append(all, c.Y0...)
		}
	}
	return all
}

// bestOf returns the most likely of some points, or nil if all fail.
func (s *search) bestOf(points [][]float64) (best []float64) {
	f, least := s.rough.terms, math.Inf(1)
	if s.best != nil && s.best.Onward != nil {
		f = s.best.Onward
	}
	for _, x := range points {
		if terms, err := f(x); err == nil && terms.Value() < least {
			best, least = x, terms.Value()
		}
	}
	return best
}

// draw returns the best of a few random points. In turn they are uniform within
// finite bounds, and spread over the decades about the start.
func (s *search) draw(attempt int) []float64 {
	points := make([][]float64, 3)
	for i := range points {
		x := slices.Clone(s.start)
		width := 1 + float64(attempt)/5
		common := width * s.rng.NormFloat64() // as if the unit of time were wrong
		for j, v := range s.variables[:len(s.Params)] {
			x[j] = cmp.Or(x[j], math.Copysign(v.Scale, v.Clamp(s.rng.NormFloat64())))
			x[j] *= math.Exp(common*float64(attempt/2%2) + width*s.rng.NormFloat64()/2)
			if finite(v.Max-v.Min) && (attempt%2 == 1 || x[j] != v.Clamp(x[j])) {
				x[j] = v.Min + (v.Max-v.Min)*s.rng.Float64()
			}
			x[j] = v.Clamp(x[j])
		}
		points[i] = x
	}
	if best := s.bestOf(points); best != nil {
		return best
	}
	return points[0]
}
