package fit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/internal/scoring"
)

const defaultPaths = 4

// randomized returns an unbiased estimate of the likelihood averaged over the
// solver's noise, which it calibrates at x.
func (t *task) randomized(x []float64) (logLikelihood, error) {
	l, given := t.exact, *cmp.Or(t.settings.Ensemble, &ensemble.Settings{})
	given.Paths, given.Workers, given.SaveAt, given.SummaryOnly = cmp.Or(given.Paths, defaultPaths), 0, nil, false
	solvers := make([]*ensemble.Settings, len(l.series))
	for i, s := range l.series {
		var err error
		if solvers[i], err = ensemble.Calibrate(l.ctx, s.Model(slices.Clone(x[:l.params])), &given); err != nil {
			return nil, l.about(i, err)
		}
	}
	return func(x []float64, rng *rand.Rand) (sum float64, err error) {
		for i, s := range l.series {
			solver := *solvers[i]
			solver.Seed = rng.Uint64()
			value, err := l.overPaths(s, x, &solver)
			if err != nil {
				return 0, l.about(i, err)
			}
			sum += value
		}
		return sum, nil
	}, nil
}

// overPaths averages the likelihood of a series over paths. One that fails counts
// as zero.
func (l likelihood) overPaths(s *series, x []float64, solver *ensemble.Settings) (float64, error) {
	g, err := s.newGauge(x, l.params)
	if err != nil {
		return 0, err
	}
	paths, err := ensemble.Run(l.ctx, s.Model(slices.Clone(g.theta)), solver)
	if paths == nil {
		return 0, err
	}
	e := evaluation{gauge: g, out: s.newTerms()}
	var values []float64
	for _, path := range paths.Paths() {
		value := math.Inf(-1)
		if e.along(func(t float64) ([]float64, error) {
			point, err := path.At(t)
			return point.Mean, err
		}) == nil {
			value = -e.out.Value()
		}
		values = append(values, value)
	}
	return logMeanExp(values), nil
}

func (s *series) newTerms() scoring.Terms {
	return scoring.Terms{Residuals: make([]float64, s.count), LogScales: make([]float64, s.count)}
}
