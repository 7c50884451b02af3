package parallel

import (
	"cmp"
	"context"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/blocks"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// IEKS is [smoother.IEKS] on several cores, with the same result. The problem's
// functions are called from several goroutines at once.
type IEKS struct {
	// Workers is the number of goroutines; a negative number is all cores. Zero is
	// the Workers of the settings or, if that is zero too, all cores.
	Workers int

	// Block is the number of steps to a block. Zero makes one block more than there
	// are workers, which takes the least work. One gives the least depth.
	Block int
}

// Smooths returns true.
func (IEKS) Smooths() bool { return true }

// Goroutines returns how many it uses, given the Workers of the settings.
func (p IEKS) Goroutines(workers int) int { return crew.Size(cmp.Or(p.Workers, workers, -1)) }

// What summarising a block and smoothing it cost, in passes of the filter.
const summaryCost, backwardCost = 1.5, 0.8

// NewSolver implements [smoother.Iterated].
func (p IEKS) NewSolver(c *filter.Chain, workers int) (smoother.Solver, error) {
	if p.Block < 0 {
		return nil, fault.Invalid("the Block of parallel.IEKS is %d: it must not be negative", p.Block)
	}
	nodes := len(c.Nodes)
	workers = min(p.Goroutines(workers), nodes)
	var ends []int
	switch {
	case p.Block > 0:
		ends = blocks.Cut(c.Nodes, (nodes-1)/p.Block+1, func(k int) int { return (k + 1) * p.Block })
	case workers == 1:
		ends = []int{nodes - 1}
	default:
		// The first block is filtered while the middle ones are summarised, and the
		// last is filtered and smoothed while they are filtered.
		length := float64(nodes) / (summaryCost + float64(workers-1) + 1/(1+backwardCost))
		ends = blocks.Cut(c.Nodes, workers+1, func(k int) int { return int((summaryCost + float64(k)) * length) })
	}
	return &solver{Pass: blocks.NewPass(c, ends, workers), workers: workers, means: make([]*smoother.Means, workers)}, nil
}

type solver struct {
	*blocks.Pass
	workers int
	means   []*smoother.Means // by worker
	leaps   []smoother.Leap   // from the last state of each block but the last
}

func (s *solver) Workers() int { return s.workers }

func (s *solver) Close() {}

func (s *solver) Path(context.Context) (*smoother.Path, error) {
	path := smoother.PathOf(s.States)
	path.SetLeaps(s.leaps, s.workers)
	return path, nil
}

// each runs a task for so many blocks.
func (s *solver) each(ctx context.Context, count int, task func(worker, block int) error) error {
	return crew.Do(ctx, s.workers, count, task)
}

func (s *solver) Smooth(ctx context.Context, dst []float64) error {
	last := len(s.Ends) - 1
	elements, err := s.findStarts(ctx)
	if err != nil {
		return err
	}
	hub := make([]float64, s.Chain.Start.Layout().Rank())
	err = s.each(ctx, max(last, 1), func(worker, k int) error {
		block := last - k
		if err := s.Forward(ctx, worker, block); err != nil || block != last {
			return err
		}
		return s.backward(ctx, dst, worker, block, hub)
	})
	if err != nil || last == 0 {
		return err
	}
	if err := s.findLeaps(ctx, elements, hub); err != nil {
		return err
	}
	late := linalg.View(hub, len(hub), 1)
	return s.each(ctx, last, func(worker, block int) error {
		sources := linalg.View(slices.Clone(hub), len(hub), 1)
		if leap := s.leaps[block].Conditional; leap != nil {
			copy(sources.Data, leap.Shift.Data)
			linalg.MulAdd(&sources, &leap.Gain, &late)
		}
		return s.backward(ctx, dst, worker, block, sources.Data)
	})
}

// findStarts filters the first block, and scans for the state before each of the
// others. It returns the elements of all blocks but the last, which needs none.
func (s *solver) findStarts(ctx context.Context) ([]*element, error) {
	elements := make([]*element, len(s.Ends)-1)
	err := s.each(ctx, len(elements), func(worker, block int) (err error) {
		from, to := s.Range(block)
		if block > 0 {
			elements[block], err = summarize(ctx, s.Filter(worker), s.Chain.Nodes[from-1:to])
		} else if err = s.Forward(ctx, worker, 0); err == nil {
			elements[0] = elementOf(&s.States[to-1])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	prefixes := slices.Clone(elements)
	if err := Scan(ctx, prefixes, s.workers, (*element).then); err != nil {
		return nil, err
	}
	return elements, s.each(ctx, len(prefixes), func(_, block int) error {
		e := prefixes[block]
		mean := e.mean.Slice(0, e.mean.Rows, e.mean.Rows, 1)
		s.SetStart(block+1, &mean, &e.factor)
		return nil
	})
}

// findLeaps joins the filtered blocks, and scans their smoothing elements back
// from the state before the last block. It turns hub, the mean of the sources
// from which that block set out, into the mean of that state's.
func (s *solver) findLeaps(ctx context.Context, elements []*element, hub []float64) error {
	last := len(elements)
	backward := make([]*smoother.Conditional, last-1) // the latest first
	err := s.each(ctx, last, func(_, k int) error {
		block := last - k
		q := s.Join(block)
		if block == last {
			to, from := linalg.View(hub, 1, len(hub)), linalg.View(slices.Clone(hub), 1, len(hub))
			linalg.Mul(&to, &from, &q)
		} else {
			backward[k-1] = elements[block].back(&s.States[s.Ends[block-1]], &s.States[s.Ends[block]])
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = Scan(ctx, backward, s.workers, func(late, early *smoother.Conditional) *smoother.Conditional { return early.Then(late) })
	s.leaps = make([]smoother.Leap, last)
	for block := range s.leaps {
		if s.leaps[block].State = s.Ends[block]; block < last-1 {
			s.leaps[block].Conditional = backward[last-2-block]
		}
	}
	return err
}

// backward smooths the means of a block, given that of its last state's sources.
func (s *solver) backward(ctx context.Context, dst []float64, worker, block int, sources []float64) error {
	if s.means[worker] == nil {
		s.means[worker] = smoother.NewMeans(s.Chain.Start.Layout())
	}
	from, to := s.Range(block)
	return s.means[worker].Resume(ctx, dst[from*len(s.Chain.Start.Mean()):], s.States[from:to], sources)
}
