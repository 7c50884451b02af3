package ensemble

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/stream"
)

const trialPaths, mostTrials = 32, 6

// calibrate returns the noise that scatters the paths from y0 as widely as the
// indicator says that they err. It rescales a first guess by what trials show.
func (p *plan) calibrate(ctx context.Context, y0 []float64, seed uint64) (*noise, error) {
	in, err := p.indicate(ctx, y0)
	if err != nil {
		return nil, err
	}
	horizon, windows := in.horizon(), max(1, min(p.grid.rows/8, 64))
	share := p.grid.fraction(p.grid.times()[horizon-1])
	trial := &course{y0: y0, seed: stream.Derive(seed, -1)}
	if p.clocked {
		trial.noise = in.lags(p.grid, horizon, windows)
	} else {
		trial.noise = in.localErrors(p.order, share, windows)
	}
	for round := range mostTrials {
		e := p.newEnsemble(nil, true)
		_ = p.fill(ctx, e, trialPaths, func(int) *course { return trial }) // failures will show again in the paths proper
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		misfits, ceiling := in.compare(&e.summary, horizon), math.Inf(1)
		if p.clocked {
			misfits, ceiling = slices.Repeat([]misfit{pooled(misfits)}, p.dim), mostRelativeStep
		}
		worst := trial.noise.rescale(misfits, share, round == 1 || round == 2, ceiling)
		// A component that others' noise makes too wide stays so.
		if worst == 0 || round > 2 && worst > 0.8 && worst < 1.25 {
			break
		}
	}
	return trial.noise, nil
}

const (
	parts  = 32 // of the horizon
	leeway = 2  // how far the parts may pull against the whole
)

// A misfit is one component's error over its spread, in root mean square. It is
// zero where there is no spread.
type misfit struct {
	whole float64
	parts [parts]float64 // relative to the whole
}

func (in *indicator) compare(trial *summary, horizon int) []misfit {
	misfits := make([]misfit, in.errors.Cols)
	errors, spreads := linalg.New(len(misfits), parts), linalg.New(len(misfits), parts)
	for n := range horizon {
		for i, e := range in.errors.Row(n) {
			if part := n * parts / horizon; trial.counts[n] > 1 {
				errors.Row(i)[part] += e * e
				spreads.Row(i)[part] += trial.scatter(n, i)
			}
		}
	}
	for i := range misfits {
		m := &misfits[i]
		if spread := floats.Sum(spreads.Row(i)); spread != 0 {
			m.whole = within(1e4, math.Sqrt(floats.Sum(errors.Row(i))/spread))
		}
		for part, spread := range spreads.Row(i) {
			if m.parts[part] = 1; spread > 0 {
				m.parts[part] = max(1.0/leeway, within(1e4, math.Sqrt(errors.At(i, part)/spread)/m.whole))
			}
		}
	}
	return misfits
}

// within confines a ratio to a factor either side of 1. NaN, from trials that
// overflowed, counts as small.
func within(factor, ratio float64) float64 {
	if ratio > 1/factor {
		return min(ratio, factor)
	}
	return 1 / factor
}

// rescale corrects each component's noise, and returns the largest correction. The
// whole's misfit is ruled by where the error is largest, so the parts temper it.
// With reshape they also move noise between the parts of the horizon, which ends
// at the given fraction of the span.
func (n *noise) rescale(misfits []misfit, horizon float64, reshape bool, ceiling float64) (worst float64) {
	for i, m := range misfits {
		if m.whole == 0 {
			continue
		}
		ratio := m.whole * math.Sqrt(min(linalg.RMS(m.parts[:]), leeway))
		worst = max(worst, ratio)
		for window := range n.windows {
			factor := ratio
			if part := (float64(window) + 0.5) / float64(n.windows) / horizon * parts; reshape && part < parts {
				factor = m.whole * m.parts[int(part)]
			}
			n.window(window)[i] = min(factor*n.window(window)[i], ceiling)
		}
	}
	return worst
}

// pooled returns the misfit of one noise that moves all components. It leans toward
// those whose spread falls shortest.
func pooled(misfits []misfit) (pool misfit) {
	misfits = slices.DeleteFunc(misfits, func(m misfit) bool { return m.whole == 0 })
	for _, m := range misfits {
		share := m.whole / math.Sqrt(float64(len(misfits)))
		pool.whole = math.Hypot(pool.whole, share)
		for k, part := range m.parts {
			pool.parts[k] = math.Hypot(pool.parts[k], share*part)
		}
	}
	for k, part := range pool.parts { // no such noise makes up for a turning point
		pool.parts[k] = within(leeway, part/pool.whole)
	}
	return pool
}
