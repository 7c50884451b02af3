package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// A Chain is a linear Gaussian problem: a first state, and nodes that each lead
// from one Nordsieck vector x' to the next, x. The layout is dense. Filtering it
// calls no function of the user's, so its parts can be worked on side by side.
type Chain struct {
	Model Model

	// Start is the state of node 0. Its covariance may be zero or very wide.
	Start State
	Nodes []Node
}

// NodeKind says how a node follows from the one before.
type NodeKind uint8

const (
	// StepNode is a step of the prior, x = A·x' + Shift + noise, after which the
	// equation says H·x = Residual. H is Slope, plus the identity on the highest
	// derivative unless the layout is FullRank.
	StepNode NodeKind = iota

	// ObservationNode is an instant, x = x' + Shift, at which Slope·x = Residual.
	// It may have as many rows as there are components.
	ObservationNode

	// RestartNode is an instant at which x = Slope·x' + Shift.
	RestartNode
)

// A Node is one link of a [Chain]. T, H, Unit and Inner become those of its State.
// An instant has the T and the Unit of the node before, and an observation its H too.
type Node struct {
	Kind       NodeKind
	Inner      bool
	Break      bool // whether f is discontinuous at T, so that a step must see it from before
	T, H, Unit float64

	// Noise is a step's σ·|H|^(q+½) for each component, in Units.
	Noise []float64

	// Prior, if set, is a step's own.
	Prior prior.Process

	Shift    []float64
	Slope    linalg.Matrix // its columns are those of the first derivatives
	Residual []float64
	StdDev   []float64 // of the noise in each residual; nil for a step without any
}

// NewChain returns a chain of the given nodes, of which the first stands for
// start. It gives them zeroed storage for Shift, and the steps for Noise, Slope
// and Residual too.
func NewChain(m Model, start State, nodes []Node) *Chain {
	l := m.Layout()
	d, size, columns := l.Block, l.Rows(), l.measured()*l.Block
	storage := make([]float64, len(nodes)*(size+d*(columns+3)))
	take := func(n int) (part []float64) {
		part, storage = storage[:n:n], storage[n:]
		return part
	}
	nodes[0].T, nodes[0].H, nodes[0].Unit = start.T, start.H, start.Unit
	for i := range nodes {
		n := &nodes[i]
		if n.Shift = take(size); n.Kind != StepNode {
			continue
		}
		n.Noise, n.Residual, n.Slope = take(d), take(d), linalg.View(take(d*columns), d, columns)
		if m.Noise != nil {
			n.StdDev = take(d)
		}
	}
	return &Chain{m, start, nodes}
}

// Resize gives a step the diffusion of one of length h that has the given noise.
func (n *Node) Resize(order int, h float64, noise []float64) {
	factor := growth(n.H/h, order)
	for i := range n.Noise {
		n.Noise[i] = linalg.Larger(factor*noise[i], quietest)
	}
}

// Linearize makes a step the equation's tangent at the Nordsieck vector x, for
// deviations from x. Without slopes it renews only the residual.
func (f *Filter) Linearize(n *Node, x []float64, slopes bool) (err error) {
	m, at := &f.measurement, State{T: n.T, H: n.H, shape: f.shape, data: x}
	if slopes {
		// Rounding in a difference is chaotic in its argument. At a rounded argument,
		// paths that agree but for their last digits get the very same Jacobian.
		m.moved = append(m.moved[:0], x[:min(len(x), (m.layout.measured()+1)*m.layout.Block)]...)
		for i, v := range m.moved {
			m.moved[i] = math.Float64frombits((math.Float64bits(v) + droppedBits/2) &^ droppedBits)
		}
		near := at
		if near.data = m.moved; m.Equation.Definition().Jac != nil || m.linearize(&near) != nil {
			err = m.linearize(&at)
		}
		copy(n.Slope.Data, m.h.Data)
	}
	if err == nil {
		err = m.measure(&at, m.unscaled(x, n.H))
	}
	copy(n.Residual, m.residual)
	for i := range n.StdDev {
		n.StdDev[i] = f.calibration.modelNoise(i, n.H, m)
	}
	return err
}

// droppedBits are those of a float64 that lie below the probe of a difference.
const droppedBits = 1<<28 - 1

// Transition returns the A of a step that follows a node of scale before, and
// the factor that its Noise multiplies. They are for one component unless the
// layout is Coupled, and hold until the filter is next used.
func (f *Filter) Transition(n *Node, before float64) (a, noise *linalg.Matrix) {
	t := &f.transitions[0]
	t.prepare(f.shapeOf(n), 0, n.H, before)
	return &t.scaled, &t.noise
}

// shapeOf returns the shape of a node's state.
func (f *Filter) shapeOf(n *Node) *shape {
	if n.Prior == nil {
		return f.shape
	}
	own := *f.shape
	own.priors, f.transitions[0].h = []prior.Process{n.Prior}, 0
	return &own
}

// Drift sets the Shift of a step to A·left - right, which makes the chain one of
// deviations from a path through those two vectors. left has the scale before.
func (f *Filter) Drift(n *Node, left, right []float64, before float64) {
	a, _ := f.Transition(n, before)
	columns := len(left) / a.Rows
	for i := range a.Rows {
		row, shift := a.Row(i), n.Shift[i*columns:][:columns]
		for c := range shift {
			// The two large terms cancel exactly, so they go first.
			sum := row[i]*left[i*columns+c] - right[i*columns+c]
			for j, v := range row {
				if j != i {
					sum += v * left[j*columns+c]
				}
			}
			shift[c] = sum
		}
	}
}

// Advance filters a node, from prev into next. It takes the tangent along unless
// that is nil.
func (f *Filter) Advance(next, prev *State, n *Node, tangent *Tangent) error {
	switch n.Kind {
	case ObservationNode:
		return f.advanceObservation(next, prev, n, tangent)
	case RestartNode:
		f.advanceRestart(next, prev, n, tangent)
	default:
		f.advanceStep(next, prev, n, tangent)
	}
	return checkFinite(next)
}

func (f *Filter) advanceStep(next, prev *State, n *Node, tangent *Tangent) {
	next.T, next.H, next.Unit, next.Restarted, next.Inner, next.shape = n.T, n.H, n.Unit, false, n.Inner, f.shapeOf(n)
	t, c, m, mean := &f.transitions[0], &f.single, &f.measurement, next.Mean()
	t.prepare(next.shape, 0, n.H, prev.H)
	copy(mean, n.Shift)
	t.to.Data, t.from.Data = next.data, prev.data
	linalg.MulAdd(&t.to, &t.scaled, &t.from)
	n.miss(m.residual, mean)
	if !c.FullRank {
		linalg.ScaleAndAdd(m.residual, -1, mean[c.Degree*c.Block:], m.residual)
	}

	if next.Unit != prev.Unit {
		t.changeUnit(prev.Unit / next.Unit)
	}
	copy(next.Noise(0), n.Noise)
	linalg.ScaleTo(m.noise, 1/next.Unit, n.StdDev)
	c.predict(next, prev, 0, t)
	c.condition(&n.Slope, m.noise)
	if tangent != nil {
		tangent.predict(&t.scaled, prev.Unit/next.Unit)
		tangent.measure(&n.Slope, !c.FullRank)
		linalg.SolveLowerTo(&tangent.Innovation, &c.triangle, tangent.Innovation.Data)
	}
	c.update(next, 0, &n.Slope, m.residual)
	if tangent != nil {
		tangent.update(next)
	}
}

// miss writes Residual - Slope·x.
func (n *Node) miss(dst, x []float64) {
	for i, r := range n.Residual {
		for j, h := range n.Slope.Row(i) {
			r -= h * x[j]
		}
		dst[i] = r
	}
}

func (f *Filter) advanceObservation(next, prev *State, n *Node, tangent *Tangent) error {
	o := Observation{H: n.Slope, Residual: f.measurement.value[:len(n.Residual)], StdDev: n.StdDev}
	if tangent != nil {
		if err := tangent.observe(f, next, prev, &o); err != nil {
			return err
		}
	}
	mean := next.Mean()
	linalg.ScaleAndAdd(mean, 1, n.Shift, prev.Mean())
	n.miss(o.Residual, mean)
	err := f.Observe(next, prev, &o)
	linalg.ScaleAndAdd(mean, 1, n.Shift, mean)
	return err
}

func (f *Filter) advanceRestart(next, prev *State, n *Node, tangent *Tangent) {
	next.T, next.H = n.T, n.H
	mean, before := linalg.View(next.Mean(), n.Slope.Rows, 1), linalg.View(prev.Mean(), n.Slope.Cols, 1)
	copy(mean.Data, n.Shift)
	linalg.MulAdd(&mean, &n.Slope, &before)
	f.carry(next, prev, func(_ int, rows *linalg.Matrix) {
		factor := prev.Filtered(0, 0, n.Slope.Cols)
		linalg.Mul(rows, &n.Slope, &factor)
	})
	if tangent != nil {
		tangent.restart(&n.Slope)
	}
}

// RestartSlope returns the Slope of a restart at the Nordsieck vector x, given
// the derivative of the state after it by the state before, whose scale is before.
func (f *Filter) RestartSlope(n *Node, x []float64, before float64, action *linalg.Matrix) (linalg.Matrix, error) {
	l := f.Layout()
	prev, next := f.NewState(make([]float64, l.Size())), f.NewState(make([]float64, l.Size()))
	prev.T, prev.H, next.T, next.H = n.T, before, n.T, n.H
	copy(next.Mean(), x)
	for i := range action.Rows {
		row := prev.Filtered(0, i, 1)
		for j, v := range action.Row(i) {
			row.Data[j] = v * math.Pow(before, float64(i/l.Block-j/l.Block))
		}
	}
	columns := action.Cols
	for ; f.model.Noise != nil && columns < l.Rows(); columns++ { // the higher derivatives carry the noise
		prev.Filtered(0, columns, 1).Data[columns] = 1
	}
	err := f.Restart(&next, &prev)
	factor := next.Filtered(0, 0, l.Rows())
	return factor.Slice(0, 0, l.Rows(), columns), err
}
