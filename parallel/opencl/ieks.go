package opencl

import (
	"cmp"
	"context"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/blocks"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// IEKS is [smoother.IEKS] with its linear problems solved on a device. The
// problem's functions are called on the CPU, from several goroutines at once.
type IEKS struct {
	// Device is one of [Devices]. Nil is the first GPU.
	Device *Device

	// Workers is the number of goroutines; a negative number is all cores. Zero is
	// the Workers of the settings or, if that is zero too, all cores.
	Workers int

	// Block is the number of steps that one thread of the device takes; zero is 32.
	Block int
}

// MaxState is the largest state, components times (order + 1), that a thread of
// the device is asked to hold.
const MaxState = 32

// Smooths returns true.
func (IEKS) Smooths() bool { return true }

// Goroutines returns how many it uses, given the Workers of the settings.
func (p IEKS) Goroutines(workers int) int { return crew.Size(cmp.Or(p.Workers, workers, -1)) }

// NewSolver implements [smoother.Iterated]. The first call for each size of
// problem compiles the kernels, which may take seconds.
func (p IEKS) NewSolver(c *filter.Chain, workers int) (_ smoother.Solver, err error) {
	l, nodes, length := c.Start.Layout(), len(c.Nodes), cmp.Or(p.Block, 32)
	switch {
	case p.Block < 0:
		return nil, fault.Invalid("the Block of opencl.IEKS is %d: it must not be negative", p.Block)
	case l.Rows() > MaxState:
		return nil, fault.Invalid("%d components at order %d make a state of %d, over the limit of %d for opencl.IEKS; use parallel.IEKS",
			l.Block, l.Order, l.Rows(), MaxState)
	case p.Device == nil:
		if p.Device, err = firstGPU(); err != nil {
			return nil, err
		}
	case p.Device.id == 0:
		return nil, fault.Invalid("the Device of opencl.IEKS is not one that Devices returned")
	}
	s := &solver{
		chain: c, queue: newQueue(p.Device, l.Block, l.Rows()), workers: min(p.Goroutines(workers), nodes),
		ends: blocks.Cut(c.Nodes, (nodes-1)/length+1, func(k int) int { return (k + 1) * length }),
	}
	s.summarize, s.combine, s.finish = s.kernel("summarize"), s.kernel("combine"), s.kernel("finish")
	if s.err != nil {
		s.Close()
		return nil, s.err
	}
	return s, nil
}

type solver struct {
	*queue
	chain   *filter.Chain
	packing *packing
	ends    []int // the last node of each block
	workers int

	summarize, combine, finish                         handle
	cuts, nodes, transitions, elements, records, means handle
}

func (s *solver) Workers() int { return s.workers }

func (s *solver) Close() { s.close() }

// allocate makes the buffers, and sends what the iterations do not change.
func (s *solver) allocate(ctx context.Context) error {
	p, err := newPacking(ctx, s.chain)
	if err != nil {
		return err
	}
	cuts := make([]int32, len(s.ends)+1)
	for k, end := range s.ends {
		cuts[k+1] = int32(end)
	}
	s.packing, s.cuts, s.nodes, s.transitions = p, s.buffer(len(cuts)), s.buffer(len(p.nodes)), s.buffer(len(p.transitions))
	s.elements, s.records, s.means = s.buffer(2*len(s.ends)*p.elementSize()), s.buffer(len(p.Nodes)*p.recordSize()), s.buffer(len(p.Nodes)*p.layout.Rows())
	move(s.queue, cl.EnqueueWriteBuffer, s.cuts, 0, cuts)
	move(s.queue, cl.EnqueueWriteBuffer, s.transitions, 0, p.transitions)
	return s.err
}

// send brings the device's copy of the chain up to date.
func (s *solver) send(ctx context.Context) error {
	if s.packing == nil {
		if err := s.allocate(ctx); err != nil {
			return err
		}
	}
	p := s.packing
	err := crew.Ranges(ctx, s.workers, len(p.Nodes), func(_, from, to int) error {
		for n := from; n < to; n++ {
			p.pack(n)
		}
		return nil
	})
	move(s.queue, cl.EnqueueWriteBuffer, s.nodes, 0, p.nodes)
	move(s.queue, cl.EnqueueWriteBuffer, s.transitions, 0, p.transitions[:p.changing])
	move(s.queue, cl.EnqueueWriteBuffer, s.elements, 0, p.start())
	return cmp.Or(err, s.err)
}

func (s *solver) Smooth(ctx context.Context, dst []float64) error {
	if err := s.send(ctx); err != nil {
		return err
	}
	count := len(s.ends)
	shape := []int{count, s.packing.columns}
	s.launch(ctx, s.summarize, count, shape, s.cuts, s.nodes, s.transitions, s.elements)
	for level := range blocks.Levels(count - 1) {
		s.launch(ctx, s.combine, 2*level.Count, []int{count, level.First, level.Stride}, s.elements)
	}
	s.launch(ctx, s.finish, count, shape, s.cuts, s.nodes, s.transitions, s.elements, s.records, s.means)
	size := s.packing.layout.Rows()
	dst = dst[:len(s.chain.Nodes)*size]
	move(s.queue, cl.EnqueueReadBuffer, s.means, 0, dst)
	if err := cmp.Or(s.err, ctx.Err()); err != nil {
		return err
	}
	if i := linalg.FirstNonFinite(dst); i >= 0 {
		return fault.NotFinite("the smoother overflowed at t=%g", s.chain.Nodes[i/size].T)
	}
	return nil
}

// Path filters a few long parts of the chain, from the states that the device found.
func (s *solver) Path(ctx context.Context) (*smoother.Path, error) {
	parts := min(4*s.workers, len(s.ends))
	firstBlock := func(part int) int { return part * len(s.ends) / parts }
	ends := make([]int, parts)
	for part := range ends {
		ends[part] = s.ends[firstBlock(part+1)-1]
	}
	pass, element := blocks.NewPass(s.chain, ends, s.workers), make([]float64, s.packing.elementSize())
	for part := 1; part < parts; part++ {
		move(s.queue, cl.EnqueueReadBuffer, s.elements, firstBlock(part)*len(element), element)
		mean, factor := s.packing.stateOf(element)
		pass.SetStart(part, &mean, &factor)
	}
	err := crew.Do(ctx, s.workers, parts, func(worker, part int) error { return pass.Forward(ctx, worker, part) })
	if err = cmp.Or(s.err, err); err != nil {
		return nil, err
	}
	for part := 1; part < parts; part++ {
		pass.Join(part)
	}
	return smoother.PathOf(pass.States), nil
}
