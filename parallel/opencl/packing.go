package opencl

import (
	"context"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// A packing is a chain in the structures of scan.cl.
type packing struct {
	*filter.Chain
	layout  *filter.Layout
	columns int // of every slope

	nodes []float64

	// The transitions are the identity, then one for each restart, which change
	// with the iterations, and then those of the steps, which do not.
	transitions []float64
	changing    int     // the number of values before the steps'
	transition  []int32 // by node
}

func (p *packing) elementSize() int    { n := p.layout.Rows(); return 3*n*n + 2*n }
func (p *packing) recordSize() int     { n := p.layout.Rows(); return 2*n*n + 2*n }
func (p *packing) transitionSize() int { n := p.layout.Rows(); return 2 * n * n }
func (p *packing) nodeSize() int       { return 5 + p.layout.Rows() + p.layout.Block*(3+p.columns) }

// newPacking lists the transitions of a chain that has been linearised.
func newPacking(ctx context.Context, c *filter.Chain) (*packing, error) {
	l := c.Start.Layout()
	p := &packing{Chain: c, layout: l, columns: (l.Degree + 1) * l.Block, transition: make([]int32, len(c.Nodes))}
	identity, _ := p.addTransition()
	identity.SetDiagonal(1)
	for n := range c.Nodes {
		switch node := &c.Nodes[n]; node.Kind {
		case filter.RestartNode:
			p.addTransition()
			p.transition[n] = p.lastTransition()
		case filter.ObservationNode:
			p.columns = max(p.columns, node.Slope.Cols)
		}
	}
	p.changing, p.nodes = len(p.transitions), make([]float64, len(c.Nodes)*p.nodeSize())

	f := filter.New(c.Model)
	var lastA, lastNoise []float64
	for n := 1; n < len(c.Nodes) && ctx.Err() == nil; n++ {
		node := &c.Nodes[n]
		if node.Kind != filter.StepNode {
			continue
		}
		if _, everyStep := c.Model.Prior.(prior.IWP); everyStep && lastA != nil {
			p.transition[n] = p.lastTransition()
			continue
		}
		if a, noise := f.Transition(node, node.H); !slices.Equal(a.Data, lastA) || !slices.Equal(noise.Data, lastNoise) {
			lastA, lastNoise = slices.Clone(a.Data), slices.Clone(noise.Data)
			wholeA, wholeNoise := p.addTransition()
			expand(&wholeA, a)
			expand(&wholeNoise, noise)
		}
		p.transition[n] = p.lastTransition()
	}
	return p, ctx.Err()
}

func (p *packing) lastTransition() int32 { return int32(len(p.transitions)/p.transitionSize() - 1) }

func (p *packing) addTransition() (a, noise linalg.Matrix) {
	first, n := len(p.transitions), p.layout.Rows()
	p.transitions = append(p.transitions, make([]float64, p.transitionSize())...)
	return linalg.View(p.transitions[first:], n, n), linalg.View(p.transitions[first+n*n:], n, n)
}

// expand writes the Kronecker product of m and an identity.
func expand(dst, m *linalg.Matrix) {
	copies := dst.Rows / m.Rows
	for i := range dst.Rows {
		for j, v := range m.Row(i / copies) {
			dst.Set(i, j*copies+i%copies, v)
		}
	}
}

// start returns the element of the first state.
func (p *packing) start() []float64 {
	element, n := make([]float64, p.elementSize()), p.layout.Rows()
	mean, factor := p.stateOf(element)
	filtered := p.Start.Filtered(0, 0, n)
	for i, m := range p.Start.Mean() {
		mean.Set(i, 0, m/p.Start.Unit)
		copy(factor.Row(i), filtered.Row(i))
	}
	return element
}

// stateOf views the parts of an element that depends on no earlier state.
func (p *packing) stateOf(element []float64) (mean, factor linalg.Matrix) {
	n := p.layout.Rows()
	return linalg.Matrix{Data: element[n:], Rows: n, Cols: 1, Stride: n + 1}, linalg.View(element[n*(n+1):], n, n)
}

// pack writes the n-th node.
func (p *packing) pack(n int) {
	node, before, l := &p.Nodes[n], &p.Nodes[max(0, n-1)], p.layout
	rest := p.nodes[n*p.nodeSize():][:p.nodeSize()]
	clear(rest)
	put := func(size int, scale float64, values ...float64) {
		linalg.ScaleTo(rest[:len(values)], scale, values)
		rest = rest[size:]
	}
	ratio, least := node.H/before.H, 0.0
	switch node.Kind {
	case filter.ObservationNode:
		least = filter.LeastNoise
	case filter.RestartNode:
		a := linalg.Matrix{Data: p.transitions[int(p.transition[n])*p.transitionSize():], Rows: l.Rows(), Cols: node.Slope.Cols, Stride: l.Rows()}
		a.Copy(&node.Slope)
		ratio = 1
	}
	put(5, 1, float64(p.transition[n]), ratio, node.Unit, before.Unit/node.Unit, least)
	put(l.Block, 1, node.Noise...)
	put(l.Rows(), 1/node.Unit, node.Shift...)
	put(l.Block, 1/node.Unit, node.Residual...)
	put(l.Block, 1/node.Unit, node.StdDev...)
	for i := range node.Residual {
		if copy(rest[i*p.columns:], node.Slope.Row(i)); node.Kind == filter.StepNode && !l.FullRank {
			rest[i*p.columns+l.Degree*l.Block+i] = 1
		}
	}
}
