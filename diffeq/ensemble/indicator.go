package ensemble

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/linalg"
)

const (
	refinement = 4 // of the steps

	// An error this large, relative to the solution's range, no longer grows in
	// proportion to its cause.
	saturated = 0.1
)

// An indicator estimates the error of the path without noise, from a path with
// shorter steps. It covers the rows that both reach.
type indicator struct {
	errors   linalg.Matrix
	relative []float64 // each row's root mean square of error over range

	fineGrid *grid
	fine     linalg.Matrix
}

func (p *plan) indicate(ctx context.Context, y0 []float64) (*indicator, error) {
	quiet, finer := &course{y0: y0, noise: newNoise(1, p.dim)}, p.on(p.grid.refined(refinement))
	coarse, coarseErr := p.newWalker(ctx).draw(nil, quiet, 0)
	fine, fineErr := finer.newWalker(ctx).draw(nil, quiet, 0)
	if err := ctx.Err(); err != nil || len(coarse) == 0 || len(fine) == 0 {
		return nil, cmp.Or(err, coarseErr, fineErr)
	}
	in := &indicator{fineGrid: finer.grid, fine: linalg.View(fine, len(fine)/p.dim, p.dim)}
	in.errors = linalg.View(coarse, len(coarse)/p.dim, p.dim)

	// The range includes the second half only as it comes, lest a blow-up hide the
	// errors before it.
	extent, ratios := in.extent(in.fine.Rows/2), make([]float64, p.dim)
	richardson := 1 / (1 - math.Pow(refinement, -float64(p.order)))
	for n, s := range p.grid.stretches {
		for k := 0; k <= s.steps && s.first+k < in.errors.Rows; k++ {
			same := finer.grid.stretches[n].first + refinement*k
			if same >= in.fine.Rows {
				break
			}
			row := in.errors.Row(s.first + k)
			floats.Sub(row, in.fine.Row(same))
			extent.include(in.fine.Row(same))
			floats.Scale(richardson, row)
			in.relative = append(in.relative, linalg.RMS(extent.relate(ratios, row)))
		}
	}
	in.errors.Rows = len(in.relative)
	return in, nil
}

// An extent is the least and the greatest value of each component.
type extent struct{ lowest, highest []float64 }

// extent returns that of the first rows of the finer path.
func (in *indicator) extent(rows int) extent {
	e := extent{slices.Clone(in.fine.Row(0)), slices.Clone(in.fine.Row(0))}
	for n := range rows {
		e.include(in.fine.Row(n))
	}
	return e
}

func (e extent) include(y []float64) {
	for i, v := range y {
		e.lowest[i], e.highest[i] = min(e.lowest[i], v), max(e.highest[i], v)
	}
}

// relate divides each of x by its component's range, or by what rounding makes of that.
func (e extent) relate(dst, x []float64) []float64 {
	for i, highest := range e.highest {
		dst[i] = x[i] / max(highest-e.lowest[i], 1e-9*math.Abs(highest), math.Abs(x[i])/10, math.SmallestNonzeroFloat64)
	}
	return dst
}

// horizon returns the number of rows before the error saturates for good.
func (in *indicator) horizon() int {
	const fewest = 8
	first := slices.IndexFunc(in.relative, func(r float64) bool { return r > saturated })
	if first < 0 || linalg.RMS(in.relative[first:]) < saturated/2 {
		return len(in.relative)
	}
	return min(max(first, fewest), len(in.relative))
}

// localErrors returns a noise in proportion to the error that each step adds,
// which goes as the solution's difference of one order more than the method's.
// What follows the horizon, at the given fraction of the span, may be a blow-up,
// and is kept out of the window that ends it.
func (in *indicator) localErrors(order int, horizon float64, windows int) *noise {
	n, g := newNoise(windows, in.fine.Cols), in.fineGrid
	counts := newNoise(windows, 1)
	differences := make([]float64, order+2)
	for _, s := range g.stretches {
		for k := 0; k+order < s.steps && s.first+k+order+1 < in.fine.Rows; k++ {
			fraction := g.fraction(s.time(k + order/2))
			if fraction > horizon && n.windowOf(fraction) == n.windowOf(horizon) {
				continue
			}
			counts.at(fraction)[0]++
			sums := n.at(fraction)
			for i := range sums {
				for j := range differences {
					differences[j] = in.fine.At(s.first+k+j, i)
				}
				for last := order + 1; last > 0; last-- {
					for j := range last {
						differences[j] -= differences[j+1]
					}
				}
				sums[i] += differences[0] * differences[0]
			}
		}
	}
	extent := in.extent(in.fine.Rows)
	for i := range n.oneSigned {
		n.oneSigned[i] = extent.lowest[i] >= 0 || extent.highest[i] <= 0
	}
	coarsening := math.Pow(refinement, float64(order+1))
	for j, sum := range n.levels {
		n.levels[j] = coarsening * math.Sqrt(sum/max(1, counts.levels[j/n.dim]))
	}
	return n
}

// lags returns a noise in the speed of time that lets the paths fall as far behind
// one another as the error would take to travel.
func (in *indicator) lags(g *grid, horizon, windows int) *noise {
	sums := newNoise(windows, 3) // of steps, squared errors and squared moves
	extent, move := in.extent(min(refinement*horizon, in.fine.Rows)), make([]float64, in.fine.Cols)
	for n, s := range g.stretches {
		for k := 1; k <= s.steps && s.first+k < horizon; k++ {
			same := in.fineGrid.stretches[n].first + refinement*k
			floats.SubTo(move, in.fine.Row(same), in.fine.Row(same-refinement))
			moved := linalg.RMS(extent.relate(move, move)) + 1e-9 // at rest, the error is rounding
			erred := linalg.RMS(extent.relate(move, in.errors.Row(s.first+k)))
			floats.Add(sums.at(g.fraction(s.time(k-1))), []float64{1, erred * erred, moved * moved})
		}
	}
	n := newNoise(windows, in.fine.Cols)
	var steps, squaredLag, variance float64
	for k := range windows {
		if sum := sums.window(k); sum[0] > 0 {
			now := sum[1] / sum[2]
			steps += sum[0]
			variance, squaredLag = max((now-squaredLag)/sum[0], now/steps), max(squaredLag, now)
		}
		linalg.Fill(n.window(k), min(math.Sqrt(variance), mostRelativeStep))
	}
	return n
}
