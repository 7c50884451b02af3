package ensemble

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/prior"
)

// SequentialGP gives each component a Gaussian process prior. At each step it
// draws the state, evaluates F there, and conditions the slope on the result
// (Chkrebtii, Campbell, Calderhead and Girolami 2016).
//
// All the draws of one path come from one sample of the prior, moved by the
// updates so far. Each has the authors' marginal, but they are not independent as
// theirs are. The path is thus the one at which F was evaluated, and its spread
// grows and shrinks with the dynamics, as the error does.
//
// It is an explicit method, and needs shorter steps than [RungeKutta4] to be stable.
type SequentialGP struct {
	Kernel Kernel

	// Order is how often the Markov prior integrates a Wiener process: 1 or 2, the
	// default. The mean converges at one order more.
	Order int

	// Scale is the diffusion of the Markov prior, and otherwise the inverse of the
	// authors' precision α. If it is zero, the noise is calibrated for each
	// component, and follows the local error over time.
	Scale float64
}

// A Kernel is the covariance of the slope under the prior of [SequentialGP].
type Kernel int

// The kernels. The last two observe the slope without noise, and have length scales
// of 2/3 and 1/2 of the step. That variant converges, at order 1.
const (
	Markov Kernel = iota // an integrated Wiener process (Wu and Lysy)
	SquaredExponential
	Uniform
)

func (m SequentialGP) recipe() (recipe, error) {
	r, order := recipe{scale: m.Scale}, cmp.Or(m.Order, 2)
	switch {
	case m.Kernel < Markov || m.Kernel > Uniform:
		return r, fault.Invalid("Kernel %d is unknown", int(m.Kernel))
	case m.Kernel != Markov && m.Order != 0:
		return r, fault.Invalid("Order belongs to the Markov kernel only")
	case order != 1 && order != 2:
		return r, fault.Invalid("Order is %d: it must be 1 or 2", m.Order)
	case m.Kernel == Markov:
		r.order, r.power = order+1, float64(order)+0.5
		r.prepare = func(steps int) func(*walker) stepper { return newMarkov(order, steps).newStepper }
	default:
		r = kernels[m.Kernel].recipe(m.Scale)
	}
	return r, checkScale("Scale", m.Scale)
}

// A nordsieck is (y, h·y', h²·y”/2) of one component.
type nordsieck = [3]float64

// markov is the part of the Markov form that does not depend on F. In Nordsieck
// form it does not depend on the step either.
type markov struct {
	size              int
	transition, noise [3]nordsieck
	updates           []markovUpdate // for each step since the start of a stretch
}

type markovUpdate struct {
	gain   nordsieck
	stdDev float64 // of the predicted slope, and so of the noise on its observation
}

func newMarkov(order, steps int) *markov {
	m := &markov{size: order + 1}
	square := func() *mat.Dense { return mat.NewDense(m.size, m.size, nil) }
	transition, noise, added, moved, cov := square(), square(), square(), square(), square()
	prior.IWP{Order: order}.Discretize(transition, noise, 1)
	for i := range m.size {
		copy(m.transition[i][:], transition.RawRowView(i))
		copy(m.noise[i][:], noise.RawRowView(i))
	}
	added.Mul(noise, noise.T())

	// The gains are constant, to rounding, well before this.
	const settled = 200
	withSlope := mat.NewVecDense(m.size, nil)
	for range min(steps, settled) {
		moved.Mul(transition, cov)
		cov.Mul(moved, transition.T())
		cov.Add(cov, added)
		withSlope.CopyVec(cov.ColView(1))
		variance := withSlope.AtVec(1)
		update := markovUpdate{stdDev: math.Sqrt(variance)}
		for i := range m.size {
			update.gain[i] = withSlope.AtVec(i) / (2 * variance)
		}
		cov.RankOne(cov, -1/(2*variance), withSlope, withSlope)
		m.updates = append(m.updates, update)
	}
	return m
}

type markovStepper struct {
	*walker
	*markov
	states         []nordsieck
	slope, further []float64
}

func (m *markov) newStepper(w *walker) stepper {
	return &markovStepper{w, m, make([]nordsieck, w.dim), unshared(w.dim), unshared(w.dim)}
}

func (m *markovStepper) cross(s *stretch) error {
	if err := m.start(s); err != nil {
		return err
	}
	for k := range s.steps {
		t, next, update := s.time(k+1), m.nextRow(), &m.updates[min(k, len(m.updates)-1)]
		levels := m.levels(s.time(k))
		for i, level := range levels {
			m.states[i] = m.predict(m.states[i], m.shrink*level)
			next[i] = m.states[i][0]
		}
		if err := m.equation.Eval(m.slope, t, next); err != nil {
			return err
		}
		for i, level := range levels {
			x := &m.states[i]
			innovation := s.h*m.slope[i] - x[1] + m.shrink*level*update.stdDev*m.random.NormFloat64()
			for j, gain := range update.gain {
				x[j] += gain * innovation
			}
			next[i] = x[0]
		}
		if err := m.commit(t); err != nil {
			return err
		}
	}
	return nil
}

// start finds the curvature by a difference along the slope.
func (m *markovStepper) start(s *stretch) error {
	y, probe := m.newestRow(), m.nextRow()
	if err := m.equation.Eval(m.slope, s.t0, y); err != nil {
		return err
	}
	delta := math.Copysign(min(max(1e-4*math.Abs(s.h), 1e3*m.grid.rounding()), math.Abs(s.h)), s.h)
	for i := range y {
		probe[i] = y[i] + delta*m.slope[i]
	}
	if err := m.equation.Eval(m.further, s.t0+delta, probe); err != nil {
		return err
	}
	for i := range y {
		m.states[i] = nordsieck{y[i], s.h * m.slope[i], s.h / delta * s.h * (m.further[i] - m.slope[i]) / 2}
	}
	return nil
}

// predict draws the state after a step.
func (m *markovStepper) predict(x nordsieck, level float64) (next nordsieck) {
	for j := range m.size {
		normal := level * m.random.NormFloat64()
		for i := range next {
			next[i] += m.transition[i][j]*x[j] + m.markov.noise[i][j]*normal
		}
	}
	return next
}
