package smoother

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

const (
	shortestDamping = 1e-4

	// Corrections that shrink by this factor or faster need no help.
	quickRate = 0.05

	longestHistory = 6
)

// A visit is a path that the iteration has been at, and its correction there.
type visit struct{ path, correction []float64 }

// move goes on to the next path, given the sizes of this correction and the last.
func (it *iteration) move(ctx context.Context, size, last float64) (err error) {
	damping := 1.0
	if size > safeCorrection {
		if damping, err = it.damp(ctx); err != nil {
			return err
		}
	}
	if it.history == nil && !(size > quickRate*last) {
		linalg.ScaleAndAdd(it.path, damping, it.correction, it.path)
		return nil
	}

	here := visit{slices.Clone(it.path), slices.Clone(it.correction)}
	shares := it.mix()
	linalg.ScaleAndAdd(it.path, damping, it.correction, it.path)
	if shares != nil {
		it.trial = append(it.trial[:0], it.path...)
		for k, v := range it.history {
			for i := range it.trial {
				it.trial[i] += shares[k] * (v.path[i] - here.path[i] + damping*(v.correction[i]-here.correction[i]))
			}
		}
		if it.linearizeAll(ctx, it.trial, false) == nil { // it may lie outside f's domain
			copy(it.path, it.trial)
		}
	}
	it.history = append(it.history[max(0, len(it.history)+1-longestHistory):], here)
	return nil
}

// mix returns how far to go toward each path of the history, so that to first
// order the correction is least there (Anderson 1965), or nil.
//
// Where the prior fits badly, Gauss–Newton creeps or overshoots along a few
// directions. The history finds them.
func (it *iteration) mix() []float64 {
	if len(it.history) == 0 {
		return nil
	}
	scales := it.scales()
	here := it.weigh(it.correction, scales)
	changes := mat.NewDense(len(here), len(it.history), nil)
	for k, v := range it.history {
		there := it.weigh(v.correction, scales)
		changes.SetCol(k, floats.SubTo(there, here, there))
	}
	var svd mat.SVD
	if !svd.Factorize(changes, mat.SVDThin) || svd.Rank(1e-6) == 0 {
		return nil
	}
	var shares mat.VecDense
	svd.SolveVecTo(&shares, mat.NewVecDense(len(here), here), svd.Rank(1e-6))
	return shares.RawVector().Data
}

// damp returns the share of the correction after which the next one, found with
// the same Jacobians, would be smaller: Deuflhard's test of natural monotonicity.
func (it *iteration) damp(ctx context.Context) (float64, error) {
	if it.simplified == nil {
		it.trial, it.simplified = make([]float64, len(it.path)), make([]float64, len(it.path))
	}
	scales := it.scales()
	norm := linalg.Norm(it.weigh(it.correction, scales))
	for damping := 1.0; damping >= shortestDamping; damping /= 2 {
		linalg.ScaleAndAdd(it.trial, damping, it.correction, it.path)
		switch err := it.correct(ctx, it.simplified, it.trial, false); {
		case errors.Is(err, fault.ErrNotFinite):
		case err != nil:
			return 0, err
		case linalg.Norm(it.weigh(it.simplified, scales)) <= (1-damping/4)*norm:
			return damping, nil
		}
	}
	return 0, fmt.Errorf("%w: no share of the iterated smoother's correction %d improves the path; use shorter steps or a better Start",
		fault.ErrNoConvergence, it.number)
}

// scales returns the greatest size of each component.
func (it *iteration) scales() []float64 {
	scales := make([]float64, it.layout.Dim())
	for i := range scales {
		for j := i; j < len(it.path); j += len(it.start) {
			scales[i] = linalg.Larger(scales[i], math.Abs(it.path[j]))
		}
		scales[i] = it.Chain.Model.Tolerance.Size(i, scales[i])
	}
	return scales
}

// weigh returns the y of a correction at every node, in units of the scales.
func (it *iteration) weigh(correction, scales []float64) []float64 {
	weighed := make([]float64, 0, len(it.Chain.Nodes)*len(scales))
	for x := range slices.Chunk(correction, len(it.start)) {
		for i, scale := range scales {
			weighed = append(weighed, x[i]/scale)
		}
	}
	return weighed
}
