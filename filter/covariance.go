package filter

import "github.com/probode/probode/internal/linalg"

// covariance takes one group's factor through a step.
//
// The prediction lays out a wide factor, [A·F | σ·N], as a triangle and a block
// beside it. Their rows come in slots of Block rows. Slot 0 is for the residual
// z = H·x, and the derivatives follow. Once the block is absorbed, z depends on
// the first sources alone: those are the innovation, and their columns the
// gain. An explicit equation fixes its highest derivative, which therefore
// needs no slot of its own: it lends its rows to z and is restored from the
// others.
//
// With several lanes it takes that many groups at once, in storage of its own.
type covariance struct {
	*shape
	lanes      linalg.Lanes
	triangle   linalg.Matrix
	link       linalg.Rotations
	placements placements

	// Views into the states, whose shapes never change.
	from, to          linalg.Matrix // the factors that the transition acts on
	z, arguments      linalg.Matrix // slot 0, and the slots that H acts on
	mean, moved, gain linalg.Matrix
	solved, lower     linalg.Matrix // the highest derivative's rows, and those before
	h, slope          linalg.Matrix
	sources           linalg.Matrix

	carried, product linalg.Matrix // for steps that take no time
	own, before      []float64     // the groups in lanes, and their previous factors
	outgoing         []float64     // where a state is too large for any cache
}

// beyondCaches is the size of a state, 16 MB, from which it is streamed to memory.
const beyondCaches = 1 << 21

// slot returns the place of a derivative's rows.
func (s *shape) slot(derivative int) int {
	switch {
	case s.FullRank || derivative < s.Degree:
		return derivative + 1
	case derivative == s.Degree:
		return 0
	}
	return derivative
}

// firstSlot returns the first that holds a derivative.
func (s *shape) firstSlot() int {
	if s.FullRank {
		return 1
	}
	return 0
}

func (c *covariance) init(s *shape, lanes linalg.Lanes) {
	b, n, w := s.Block, s.Sources(), int(lanes)
	wide := func(rows, cols int) linalg.Matrix { return linalg.Matrix{Rows: rows, Cols: cols, Stride: s.stride * w} }
	c.shape, c.lanes, c.triangle, c.link.V = s, lanes, wide(n, n), wide(n, s.Rest())
	c.z, c.arguments = wide(b, s.stride), wide(s.measured()*b, s.stride)
	c.solved, c.lower = wide(b, linalg.Pad((s.Degree+1)*b)), wide(s.Degree*b, linalg.Pad((s.Degree+1)*b))
	c.gain, c.mean = wide(s.Rows(), b), linalg.Matrix{Rows: s.Rows(), Cols: s.Copies, Stride: s.Copies * s.Groups}
	c.moved = c.mean
	c.moved.Rows = s.Degree * b
	width := s.stride * w * b / s.PriorBlock()
	c.from = linalg.Matrix{Rows: (s.Order + 1) * s.PriorBlock(), Cols: width, Stride: width}
	c.to = c.from
	c.h = linalg.Matrix{Rows: b, Cols: s.measured() * b, Stride: s.measured() * b * w}
	c.slope = linalg.Matrix{Data: make([]float64, b*s.Degree*b*w), Rows: b, Cols: s.Degree * b, Stride: s.Degree * b * w}
	c.sources = linalg.Matrix{Data: make([]float64, b*s.Copies*w), Rows: b, Cols: s.Copies, Stride: s.Copies * w}
	if w > 1 {
		c.own, c.before, c.h.Data = make([]float64, s.group*w), make([]float64, s.block*w), make([]float64, c.h.Stride)
	}
	if w > 1 && s.size > beyondCaches {
		c.outgoing = make([]float64, len(c.own))
	}
	c.placeNoise()
}

// bind points the triangle and the link at a group of s. The triangle's Data goes
// on to the end of the group.
func (c *covariance) bind(s *State, group int) {
	data, w := c.own, int(c.lanes)
	if w == 1 {
		data = s.group(group)
	}
	c.triangle.Data, c.link.V.Data = data, data[c.block*w:c.coefficients*w]
	c.link.Coefficients = data[c.coefficients*w:][:c.triangle.Rows*linalg.CoefficientsPerRotation*w]
}

// slopeOf returns a group's H, or nil if that is the identity alone.
func (c *covariance) slopeOf(m *measurement, group int) *linalg.Matrix {
	switch size := c.h.Rows * c.h.Cols; {
	case m.h.Data == nil:
		return nil
	case c.lanes == 1:
		c.h.Data = m.h.Data[group*size:][:size]
	default:
		c.lanes.Gather(c.h.Data, m.h.Data[group*size:], size)
	}
	return &c.h
}

// placeNoise lists the placements. The noise that drives the derivatives in H
// would spoil the triangle, so it goes to the block: in the place of the
// previous innovation, and after the previous sources.
func (c *covariance) placeNoise() {
	b := c.Block
	c.placements = c.place(c.Order, func(row, j, m int) int {
		switch {
		case j == 0:
			return c.block + row*c.stride + m
		case j < c.measured():
			return c.block + row*c.stride + c.Rank() + j*b + m
		}
		return row*c.stride + c.slot(j)*b + m
	})
}

// predict binds a group of next, and lays out its predicted factor.
func (c *covariance) predict(next, prev *State, group int, t *transition) {
	c.bind(next, group)
	data, block, skipped, w := c.triangle.Data, c.link.V.Data, c.firstSlot()*c.Block*c.stride, int(c.lanes)
	clear(data[:c.block*w+skipped])
	if c.to.Data, c.from.Data = block[skipped:], prev.group(group)[skipped:]; w > 1 {
		c.lanes.Gather(c.before, prev.data[c.groups+group*c.group:], c.group)
		c.from.Data = c.before
	}
	linalg.Mul(&c.to, &t.slotted, &c.from)
	for row := skipped; c.Block > 1 && row < len(block); row += c.stride {
		for j := range block[row:][:c.Block] {
			block[row+j] = 0
		}
	}
	sizes, noise := next.data[c.noise+group*c.Block:], t.noise.Data
	if w > 1 {
		for _, p := range c.placements {
			linalg.ScaleTo(data[int(p.to)*w:][:w], noise[p.from], sizes)
		}
		return
	}
	c.placements.put(data, noise, sizes)
}

// condition fills slot 0 with the residual's rows and absorbs the block. h is
// H, less the identity of an explicit equation, and nil if that leaves nothing.
func (c *covariance) condition(h *linalg.Matrix, noise []float64) {
	if h != nil {
		c.z.Data, c.arguments.Data = c.link.V.Data, c.link.V.Data[c.Block*c.z.Stride:]
		c.lanes.MulAdd(&c.z, h, &c.arguments)
	}
	for i, size := range noise {
		c.triangle.Set(i, i, size)
	}
	c.lanes.Absorb(&c.link, &c.triangle)
}

// update fixes the innovation of the group that is bound, so as to move H·x by
// the residual, puts the factor's rows in their natural order, and moves the mean.
func (c *covariance) update(s *State, group int, h *linalg.Matrix, residual []float64) {
	c.innovate(s, group, residual)
	factor, slotSize := c.triangle.Data, c.Block*c.triangle.Stride
	if !c.FullRank {
		upper := factor[:c.Degree*slotSize]
		lower := factor[slotSize:][:len(upper)]
		for i, v := range lower {
			lower[i], upper[i] = upper[i], v
		}
	}
	if !c.FullRank && h != nil {
		linalg.ScaleTo(c.slope.Data, -1, h.Data)
		c.solved.Data, c.lower.Data = factor[c.Degree*slotSize:], factor
		c.lanes.MulAdd(&c.solved, &c.slope, &c.lower)
	}
	if c.moveMean(s, group); c.lanes > 1 {
		c.store(s.data[c.groups+group*c.group:])
	}
}

// store takes the groups out of their lanes.
func (c *covariance) store(dst []float64) {
	if c.outgoing == nil {
		c.lanes.Scatter(dst, c.own, c.group)
		return
	}
	c.lanes.Scatter(c.outgoing, c.own, c.group)
	linalg.Stream(dst, c.outgoing)
}

// preview adds to x what the update would add to the equation's arguments.
func (c *covariance) preview(x []float64, s *State, group int, residual []float64) {
	c.bind(s, group)
	c.innovate(s, group, residual)
	c.moved.Data, c.gain.Data = x[group:], c.triangle.Data[c.Block*c.stride:]
	linalg.MulAdd(&c.moved, &c.gain, &c.sources)
}

func (c *covariance) innovate(s *State, group int, residual []float64) {
	first, n := group*c.Block*c.Copies, len(c.sources.Data)
	c.lanes.SolveLowerTo(&c.sources, &c.triangle, residual[first:][:n])
	linalg.ScaleTo(s.data[c.innovation+first:][:n], 1/s.Unit, c.sources.Data)
}

func (c *covariance) moveMean(s *State, group int) {
	c.mean.Data, c.gain.Data = s.data[group:], c.triangle.Data[c.firstSlot()*c.Block*c.stride:]
	c.lanes.MulAdd(&c.mean, &c.gain, &c.sources)
}
