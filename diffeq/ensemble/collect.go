package ensemble

import (
	"context"
	"fmt"

	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
)

// batchBytes bounds the paths that wait to be summarised.
const batchBytes = 16 << 20

// collect makes paths in batches, each worker with a maker of its own. It adds
// them in the order of their indices, so the workers do not affect the rounding.
func (e *Ensemble) collect(ctx context.Context, paths, workers, pathBytes int, newMaker func() func(index int) Path) error {
	makers := make([]func(int) Path, min(workers, paths))
	size := 1 << 12
	if e.summaryOnly {
		size, e.complete = min(size, batchBytes/pathBytes), len(e.times)
	}
	batch, begun := make([]Path, min(paths, max(size, len(makers)))), 0
	for first := 0; first < paths; first += len(batch) {
		batch = batch[:min(len(batch), paths-first)]
		clear(batch)
		_ = crew.Do(ctx, len(makers), len(batch), func(worker, i int) error { // its only error is that of ctx
			if makers[worker] == nil {
				makers[worker] = newMaker()
			}
			batch[i] = makers[worker](first + i)
			return nil
		})
		for i, path := range batch {
			if path.Index = first + i; path.Weight > 0 {
				e.add(path)
				begun++
			}
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("ensemble: stopped with %d of %d paths complete: %w", begun-len(e.failures), paths, err)
		}
	}
	if len(e.failures) > 0 {
		return fmt.Errorf("ensemble: %d of %d paths failed; path %d: %w", len(e.failures), paths, e.failures[0].Index, e.failures[0].Err)
	}
	return nil
}

func (e *Ensemble) add(path Path) {
	if path.Solution != nil {
		e.admit(&path)
	}
	if e.summaryOnly {
		e.summarize(&path)
		path.Solution, path.reader = nil, nil
	} else {
		e.paths = append(e.paths, path)
	}
	if path.Err != nil {
		e.failures = append(e.failures, path)
	}
}

// admit takes the shape of the ensemble from the first solution, and holds later
// ones to it.
func (e *Ensemble) admit(path *Path) {
	dim := len(path.Solution.Final().Mean)
	if e.dim == 0 {
		e.dim = dim
	}
	if dim != e.dim {
		path.Err = fault.Invalid("the model gave problems of %d and of %d components", e.dim, dim)
		path.Solution, path.reader = nil, nil
	} else if firstWhole := path.Err == nil && len(e.failures) == len(e.paths); !e.saved && (e.times == nil || firstWhole) {
		e.times = nil
		for p := range path.Solution.Points() {
			e.times = append(e.times, p.T)
		}
	}
}

func (e *Ensemble) summarize(path *Path) {
	var values, stdDevs []float64
	switch r := path.reader.(type) {
	case *drawnPath:
		values = r.values
	case *table:
		values, stdDevs = r.values, r.stdDevs
	default:
		return
	}
	if e.summary.counts == nil {
		e.summary = newSummary(len(e.times), e.dim, e.cubature)
	}
	e.summary.add(path.Weight, values, stdDevs)
	if path.Err == nil {
		e.complete = min(e.complete, len(values)/e.dim)
	}
}
