package fit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/scoring"
)

// Summaries stands in for data whose likelihood is unknown or too rough to use,
// as under chaos.
type Summaries struct {
	Observed []float64

	// Simulate returns the summaries of data that it draws with rng, as
	// Experiment.Simulate can. An error rejects the point.
	Simulate func(theta []float64, rng *rand.Rand) ([]float64, error)

	// Widths is the unit of distance in each summary. ABC needs it. Matching's
	// default is their standard deviations at the start.
	Widths []float64

	// Simulations is how many Synthetic and Matching make at each point. The default
	// is 20, and 10 more for each summary.
	Simulations int
}

func (t *task) checkSummaries() error {
	s := t.Summaries
	switch {
	case s == nil || s.Simulate == nil || len(s.Observed) == 0:
		return fault.Invalid("Summaries must have Observed and Simulate")
	case len(t.Experiments) > 0:
		return fault.Invalid("Summaries stands in the place of Experiments: set one")
	case !finite(floats.Sum(s.Observed)):
		return fault.Invalid("Summaries.Observed has a value that is not finite")
	case (s.Widths != nil || t.settings.Likelihood == ABC) && len(s.Widths) != len(s.Observed):
		return fault.Invalid("Summaries.Widths has %d values for %d summaries", len(s.Widths), len(s.Observed))
	case slices.ContainsFunc(s.Widths, func(w float64) bool { return !positive(w) }):
		return fault.Invalid("Summaries.Widths must be finite and positive")
	case s.simulations() < len(s.Observed)+2:
		return fault.Invalid("Summaries.Simulations is %d: %d summaries need %d or more", s.Simulations, len(s.Observed), len(s.Observed)+2)
	case t.settings.Sampler == FunctionalTempering:
		return fault.Invalid("FunctionalTempering needs Experiments")
	}
	return nil
}

func (s *Summaries) simulations() int { return cmp.Or(s.Simulations, 20+10*len(s.Observed)) }

// simulate returns a row for each of so many simulations, and their mean.
func (s *Summaries) simulate(theta []float64, count int, rng *rand.Rand) (rows *mat.Dense, mean []float64, err error) {
	rows, mean = mat.NewDense(count, len(s.Observed), nil), make([]float64, len(s.Observed))
	for i := range count {
		// With a stream each, one simulation's use of it cannot shift the next one's.
		row, err := s.Simulate(slices.Clone(theta), rand.New(rand.NewPCG(rng.Uint64(), 0)))
		switch {
		case err != nil:
			return nil, nil, err
		case len(row) != len(mean):
			return nil, nil, fault.Invalid("Simulate gave %d summaries, and %d are Observed", len(row), len(mean))
		case !finite(floats.Sum(row)):
			return nil, nil, fault.NotFinite("Simulate gave the summaries %v", row)
		}
		rows.SetRow(i, row)
		floats.AddScaled(mean, 1/float64(count), row)
	}
	return rows, mean, nil
}

// distances overwrites summaries with their distances from those observed.
func (s *Summaries) distances(summaries, widths []float64) *scoring.Terms {
	floats.Sub(summaries, s.Observed)
	floats.Div(summaries, widths)
	return &scoring.Terms{Residuals: summaries, LogScales: make([]float64, len(summaries))}
}

func (s *Summaries) abc(theta []float64, rng *rand.Rand) (float64, error) {
	_, summaries, err := s.simulate(theta, 1, rng)
	if err != nil {
		return 0, err
	}
	return -s.distances(summaries, s.Widths).Value(), nil
}

func (s *Summaries) synthetic(theta []float64, rng *rand.Rand) (float64, error) {
	rows, mean, err := s.simulate(theta, s.simulations(), rng)
	if err != nil {
		return 0, err
	}
	var cov mat.SymDense
	stat.CovarianceMatrix(&cov, rows, nil)
	normal, ok := distmv.NewNormal(mean, &cov, nil)
	if !ok {
		return 0, fault.NotFinite("the simulated summaries have a singular covariance: one is constant, or follows from the others")
	}
	return normal.LogProb(s.Observed), nil
}

// match minimises the distance of the mean summaries, with the random numbers
// held fixed. The covariance is the scatter of the estimates that the simulations
// themselves would give, to first order.
func (t *task) match() (*Result, error) {
	if err := t.checkSummaries(); err != nil {
		return nil, err
	}
	s := t.Summaries
	simulate := func(theta []float64) (*mat.Dense, []float64, error) {
		return s.simulate(theta, s.simulations(), rand.New(rand.NewPCG(t.settings.Seed, 0)))
	}
	rows, _, err := simulate(t.start)
	if err != nil {
		return nil, err
	}
	widths := s.Widths
	for i := len(widths); i < len(s.Observed); i++ {
		widths = append(widths, cmp.Or(stat.StdDev(mat.Col(nil, i, rows), nil), math.Abs(s.Observed[i]), 1))
	}
	o, err := t.optimizer(finalGain).Minimize(t.exact.ctx, func(theta []float64) (*scoring.Terms, error) {
		_, mean, err := simulate(theta)
		if err != nil {
			return nil, err
		}
		terms := s.distances(mean, widths)
		terms.Rough = true
		return terms, nil
	}, t.start)
	if o == nil {
		return nil, err
	}
	r := t.newResult(o.X)
	if r.Converged = o.Remaining < scoring.Negligible; err == nil {
		rows, _, err = simulate(o.X)
	}
	if err == nil {
		for i := range s.simulations() {
			s.distances(rows.RawRowView(i), widths)
		}
		r.setScatter(o, rows, 1+1/float64(s.simulations()))
	}
	return r, r.finish(o, err)
}
