package ensemble

import (
	"cmp"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// A Scheme is a classical one-step method.
type Scheme int

// The schemes.
const (
	RungeKutta4      Scheme = iota // the classical one, of order 4
	Euler                          // of order 1
	Heun                           // of order 2
	ImplicitMidpoint               // of order 2; suits stiff problems, and keeps quadratic invariants
)

// A oneStep writes the state after a step h of y' = speed·f(t, y).
type oneStep interface {
	// restart forgets the earlier steps.
	restart()
	step(next, y []float64, t, h, speed float64) error
}

// A tableau is an explicit Runge–Kutta method in which each stage starts from
// the slope of the one before.
type tableau struct{ nodes, weights []float64 }

var schemes = [...]struct {
	order int
	tableau
}{
	RungeKutta4:      {4, tableau{[]float64{0, 0.5, 0.5, 1}, []float64{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}}},
	Euler:            {1, tableau{[]float64{0}, []float64{1}}},
	Heun:             {2, tableau{[]float64{0, 1}, []float64{0.5, 0.5}}},
	ImplicitMidpoint: {order: 2},
}

// recipe returns that of a perturbed scheme whose noise has the given order, or
// the scheme's own if that is zero. Its power is that of the error of one step.
func (s Scheme) recipe(noiseOrder, scale float64, perturbed func(*walker, oneStep) stepper) (recipe, error) {
	if s < 0 || int(s) >= len(schemes) {
		return recipe{}, fault.Invalid("Scheme %d is unknown", int(s))
	}
	newStepper := func(w *walker) stepper {
		if s == ImplicitMidpoint {
			return perturbed(w, newMidpoint(w.equation))
		}
		return perturbed(w, newExplicit(schemes[s].tableau, w))
	}
	order := schemes[s].order
	return recipe{
		order: order, scale: scale, power: cmp.Or(noiseOrder, float64(order)) + 0.5,
		prepare: func(int) func(*walker) stepper { return newStepper },
	}, cmp.Or(checkScale("Scale", scale), checkScale("NoiseOrder", noiseOrder))
}

type explicit struct {
	tableau
	walker       *walker
	unchecked    diffeq.Func
	stage, slope []float64
}

func newExplicit(t tableau, w *walker) *explicit {
	return &explicit{t, w, w.equation.Definition().F, unshared(w.dim), unshared(w.dim)}
}

func (*explicit) restart() {}

// step calls F directly, since the equation's checks would cost more than a cheap
// F does. Only a step that fails is taken again with them, to learn why.
func (e *explicit) step(next, y []float64, t, h, speed float64) (err error) {
	if e.stages(e.unchecked, next, y, t, h, speed) {
		return nil
	}
	e.stages(func(dy []float64, t float64, y []float64) { err = e.walker.equation.Eval(dy, t, y) }, next, y, t, h, speed)
	return cmp.Or(err, fault.NotFinite("the solution overflowed at t=%g", t))
}

// From so many components on, the vector kernels are worth their calls.
const manyComponents = 16

// stages reports whether all were finite.
func (e *explicit) stages(f diffeq.Func, next, y []float64, t, h, speed float64) bool {
	stage, slope, next, unwritten := e.stage[:len(y)], e.slope[:len(y)], next[:len(y)], math.NaN()
	for i, v := range y {
		next[i], stage[i], slope[i] = 0, v, unwritten
	}
	for n, node := range e.nodes {
		f(slope, e.walker.confined(t+node*h), stage)
		weight, ahead := speed*h*e.weights[n], speed*h*e.nodes[min(n+1, len(e.nodes)-1)]
		if len(y) >= manyComponents {
			linalg.ScaleAndAdd(next, weight, slope, next)
			linalg.ScaleAndAdd(stage, ahead, slope, y)
			if linalg.Fill(slope, unwritten); linalg.FirstNonFinite(stage) >= 0 {
				return false
			}
			continue
		}
		for i, v := range slope {
			further := y[i] + ahead*v
			if further*0 != 0 {
				return false
			}
			next[i], stage[i], slope[i] = next[i]+weight*v, further, unwritten
		}
	}
	for i, v := range y {
		next[i] += v
	}
	return true
}
