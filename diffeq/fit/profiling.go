package fit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/mcmc"
	"github.com/probode/probode/internal/scoring"
	"github.com/probode/probode/internal/spline"
)

const (
	defaultPenalty, defaultIntervals = 1e4, 50
	defaultRelaxedRungs              = 5
	mostChosenIntervals              = 3200
	mostIntervals                    = 100_000
)

// relaxed is the likelihood of the data about splines that are fitted to them and
// to the equation.
type relaxed struct {
	likelihood
	penalty    float64
	from       []spline.Curve // by series: where the inner fits begin
	tolerance  float64
	iterations int
}

func (t *task) newRelaxed() (relaxed, error) {
	intervals := cmp.Or(t.settings.Intervals, defaultIntervals)
	if intervals > mostIntervals {
		return relaxed{}, fault.Invalid("Intervals is %d, over the limit of %d", intervals, mostIntervals)
	}
	from := slices.Repeat([]spline.Curve{{Intervals: intervals}}, len(t.exact.series))
	return relaxed{likelihood: t.exact, from: from, tolerance: 1e-14, iterations: 100}, nil
}

// firstPenalty returns one at which the splines follow the data: the equation's
// weight between two times of them is about that of one value.
func (l likelihood) firstPenalty() float64 {
	most := 0
	for _, s := range l.series {
		most = max(most, len(s.moments))
	}
	return 0.1 / float64(most)
}

// fit returns the terms at x, and the likelihood whose inner fits begin where
// those at x ended.
func (l relaxed) fit(x []float64) (*scoring.Terms, relaxed, error) {
	terms, onward := &scoring.Terms{Rough: true}, l
	onward.from = nil
	for i, s := range l.series {
		g, err := s.newGauge(x, l.params)
		if err != nil {
			return nil, l, l.about(i, err)
		}
		inner, err := newRelaxation(g, l.from[i], l.penalty)
		if err != nil {
			return nil, l, l.about(i, err)
		}
		e := evaluation{gauge: g, out: s.newTerms()}
		if err := cmp.Or(inner.solve(l.ctx, l.tolerance, l.iterations), e.along(inner.state)); err != nil {
			return nil, l, l.about(i, err)
		}
		terms.Residuals, terms.LogScales = append(terms.Residuals, e.out.Residuals...), append(terms.LogScales, e.out.LogScales...)
		onward.from = append(onward.from, inner.curve)
	}
	return terms, onward, nil
}

func (l relaxed) terms(x []float64) (*scoring.Terms, error) {
	terms, onward, err := l.fit(x)
	if err == nil {
		terms.Smooth, terms.Onward = onward.terms, onward.terms
	}
	return terms, err
}

// resolved halves the splines' intervals until that ceases to move the residuals
// at x. A spline too coarse to obey the equation would bias the parameters.
func (l relaxed) resolved(x []float64) relaxed {
	terms, l, err := l.fit(x)
	for err == nil && l.from[0].Intervals < mostChosenIntervals {
		finer := l
		finer.from = nil
		for _, curve := range l.from {
			finer.from = append(finer.from, curve.Halved())
		}
		var next *scoring.Terms
		if next, finer, err = finer.fit(x); err != nil || floats.Distance(next.Residuals, terms.Residuals, 2) < 0.3 {
			break
		}
		l, terms = finer, next
	}
	return l
}

// profiling minimises the data's residuals alone over the parameters, while the
// penalty rises tenfold at a time.
func (t *task) profiling() (*Result, error) {
	l, err := t.newRelaxed()
	if err != nil {
		return nil, err
	}
	last, x := cmp.Or(t.settings.Penalty, defaultPenalty), t.start
	for stage := math.Ceil(math.Log10(last / l.firstPenalty())); stage > 0; stage-- {
		l.penalty = last / math.Pow(10, stage)
		optimizer := hold(t.optimizer(searchGain), x, l.params, len(x))
		optimizer.Iterations = min(optimizer.Iterations, searchIterations)
		if o, _ := optimizer.Minimize(l.ctx, l.terms, x); o != nil {
			x = o.X
			_, l, _ = l.fit(x)
		}
		l.penalty *= 10
		if t.settings.Intervals == 0 {
			l = l.resolved(x)
		}
	}
	l.penalty = last
	o, err := t.optimizer(finalGain).Minimize(l.ctx, l.terms, x)
	if o == nil {
		return nil, err
	}
	r := t.newResult(o.X)
	r.describe(o, 0)
	return r, r.finish(o, err)
}

// setPenalties makes the ladder of smooth functional tempering: relaxed
// likelihoods under the exact one. So that each is a function of the point alone,
// its inner fit always begins from one curve that follows the data.
func (r *sampling) setPenalties() error {
	l, err := r.newRelaxed()
	if err != nil {
		return err
	}
	l.penalty = l.firstPenalty()
	if _, l, err = l.fit(r.centre); err != nil {
		return err
	}
	l.tolerance, l.iterations = 1e-4, 5
	var rungs []mcmc.LogLikelihood
	count := cmp.Or(r.settings.Rungs, defaultRelaxedRungs) - 1
	for k := range count {
		rung := l
		rung.penalty *= 10 * math.Pow(1e4, float64(k)/float64(count))
		rungs = append(rungs, r.tolerant(func(x []float64, _ *rand.Rand) (float64, error) { return logOf(rung.terms(x)) }))
	}
	r.target.Likelihoods, r.target.Powers = append(rungs, r.target.Likelihoods...), slices.Repeat([]float64{1}, count+1)
	return nil
}
