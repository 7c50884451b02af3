package filter

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// Model is what a filter is made of.
type Model struct {
	Prior         prior.Process
	Equation      *measure.Equation
	Linearization measure.Linearization // EK0 or EK1
	Diffusion     Diffusion
	Tolerance     Tolerance
}

// Layout returns the cheapest layout that holds the model's covariance.
func (m *Model) Layout() Layout {
	if m.Linearization == measure.EK1 {
		return Layout{Order: m.Prior.Derivatives(), Block: m.Equation.Dim(), Copies: 1}
	}
	return Layout{Order: m.Prior.Derivatives(), Block: 1, Copies: m.Equation.Dim()}
}

// Filter takes the steps of one forward pass. A step is proposed, which is
// cheap and gives its error, and then accepted or forgotten. Neither allocates.
type Filter struct {
	model     Model
	layout    Layout
	diffusion Diffusion
	states    *shape

	// The prior over the step, for a state that is scaled for the step before.
	transition, noise, scaled linalg.Matrix
	denseA, denseN            *mat.Dense
	discretized               float64

	// The linearisation at the predicted mean.
	value, residual, size []float64     // f, h·f - h·y', and the scale of the probes
	slope                 linalg.Matrix // hJ

	// The calibration.
	weights, shape, lastShape []float64
	whitened, localError      []float64
	localFactor               linalg.Matrix
	localLink                 linalg.Rotations
	firstStep                 float64
	lastLevel, innovationNorm float64
	observed                  int

	stiffness float64
	negated   linalg.Matrix
	sources   []float64
}

// New returns a filter for the model.
func New(m Model) *Filter {
	l := m.Layout()
	n, b, d := l.Order+1, l.Block, l.Dim()
	vector := func() []float64 { return make([]float64, d) }
	square := func(n int) linalg.Matrix { return linalg.View(make([]float64, n*n), n, n) }
	f := &Filter{
		model: m, layout: l, diffusion: m.Diffusion, states: &shape{l, l.offsets()},
		transition: square(n), noise: square(n), scaled: square(n),
		value: vector(), residual: vector(), size: vector(), slope: square(b),
		weights: vector(), shape: vector(), lastShape: vector(), whitened: vector(), localError: vector(),
		localFactor: linalg.New(2*b, b), localLink: linalg.NewRotations(b, 2*b, b),
		negated: square(b), sources: vector(),
	}
	f.denseA, f.denseN = f.transition.Dense(), f.noise.Dense()
	return f
}

// NewState returns a state with zero covariance, kept in data, which is
// Layout.Size zeros.
func (f *Filter) NewState(data []float64) State { return State{shape: f.states, data: data} }

// Propose predicts the mean at t from prev into next, and measures the
// equation there. It returns the local error as a multiple of the tolerance.
func (f *Filter) Propose(next, prev *State, t float64) (float64, error) {
	next.T, next.H = t, t-prev.T
	f.predictMean(next, prev)
	f.weigh(next, prev)
	if err := f.linearize(next); err != nil {
		return 0, err
	}
	f.calibrate()
	return linalg.RMS(f.localError), nil
}

// Accept completes the step that was last proposed.
func (f *Filter) Accept(next, prev *State) error {
	f.predictFactor(next, prev)
	if err := f.update(next); err != nil {
		return err
	}
	copy(f.lastShape, f.shape)
	if i := linalg.FirstNonFinite(next.Mean().Data); i >= 0 {
		return fmt.Errorf("%w: component %d overflowed at t=%g", fault.ErrNotFinite, i%f.layout.Dim(), next.T)
	}
	return nil
}

// WorstComponent returns the component with the largest error in the step that
// was last proposed.
func (f *Filter) WorstComponent() (worst int) {
	for i, e := range f.localError {
		if math.Abs(e) > math.Abs(f.localError[worst]) {
			worst = i
		}
	}
	return worst
}

// predictMean computes m⁻ = A·m, rescaling m for the new step on the way.
func (f *Filter) predictMean(next, prev *State) {
	if next.H != f.discretized {
		f.model.Prior.Discretize(f.denseA, f.denseN, next.H)
		f.discretized = next.H
	}
	n, ratio, power := f.layout.Order+1, next.H/prev.H, 1.0
	a, scaled := f.transition.Data, f.scaled.Data[:len(f.transition.Data)]
	for k := range n {
		for i := k; i < len(a); i += n {
			scaled[i] = power * a[i]
		}
		power *= ratio
	}
	predicted, mean := next.Mean(), prev.Mean()
	linalg.Mul(&predicted, &f.scaled, &mean)
}

// weigh sets each component's tolerance, and its share of the noise.
func (f *Filter) weigh(next, prev *State) {
	tolerance := &f.model.Tolerance
	for i := range f.weights {
		w := tolerance.Abs[i] + tolerance.Rel*linalg.Larger(math.Abs(prev.data[i]), math.Abs(next.data[i]))
		f.weights[i], f.shape[i] = w, 1
		if f.diffusion == AutoDiffusion {
			f.shape[i] = linalg.Larger(w, slowestShapeFall*f.lastShape[i])
		}
	}
}

// linearize evaluates the residual, and with EK1 the Jacobian, at the
// predicted mean.
func (f *Filter) linearize(s *State) error {
	mean := s.Mean()
	y, dy := mean.Row(0), mean.Row(1)
	if err := f.model.Equation.Eval(f.value, s.T, y); err != nil {
		return err
	}
	for i, v := range f.value {
		f.residual[i] = s.H*v - dy[i]
	}
	if f.model.Linearization != measure.EK1 {
		return nil
	}
	f.model.Tolerance.ProbeSizes(f.size, y, dy)
	if err := f.model.Equation.Jacobian(f.slope.Data, s.T, y, f.value, f.size); err != nil {
		return err
	}
	for i := range f.slope.Data {
		f.slope.Data[i] *= s.H
		f.negated.Data[i] = -f.slope.Data[i]
	}
	return nil
}

// quietest is the least noise of a step, relative to the spread that it
// inherits. It keeps the innovation's variance from vanishing where the prior
// predicts the solution exactly.
const quietest = 1e-60

// predictFactor lays out a wide factor of the predicted covariance,
// [A·F | σ·N ⊗ W], as a triangle and a block for the update to absorb.
//
// The rows of y' come first, since the update turns them into the residual's,
// and those of y second. The noise ω₀ drives both, so it goes to the block, in
// the place of the previous innovation. All other noise fits the triangle.
func (f *Filter) predictFactor(next, prev *State) {
	n, b, c := f.layout.Order+1, f.layout.Block, f.layout.Copies
	previous, sizes := prev.Factor(), next.Noise()
	var widest, inherited float64
	for i := range b {
		var share float64
		for _, w := range f.shape[i*c:][:c] {
			share = linalg.Larger(share, w)
		}
		sizes[i], widest = share, linalg.Larger(widest, share)
		inherited = linalg.Larger(inherited, prev.Unit*previous.At(i, b+i))
	}
	level := f.level(next.H)
	next.Unit = linalg.Larger(linalg.Larger(level*widest, inherited), 1e-200)
	level = linalg.Larger(level*widest/next.Unit, quietest) / widest
	for i := range sizes {
		sizes[i] *= level
	}

	ratio := prev.Unit / next.Unit
	for i := range f.scaled.Data {
		f.scaled.Data[i] *= ratio
	}
	swap(f.scaled.Row(0), f.scaled.Row(1))
	triangle, block := next.Factor(), next.Link().V
	from, to := f.layout.ByDerivative(&previous), f.layout.ByDerivative(&block)
	linalg.Mul(&to, &f.scaled, &from)

	clear(triangle.Data)
	for k := range n {
		noise, first := f.noise.Row(k)[:k+1], k*b
		if k < 2 {
			first = (1 - k) * b
		}
		for i, size := range sizes {
			blockRow, triangleRow := block.Row(first+i), triangle.Row(first+i)
			for j := 0; j < b; j++ {
				blockRow[j] = 0
			}
			blockRow[i] = size * noise[0]
			if k > 0 {
				triangleRow[i] = size * noise[1]
			}
			for j := 2; j < len(noise); j++ {
				triangleRow[j*b+i] = size * noise[j]
			}
		}
	}
}

// update conditions on a zero residual. It changes variables from y' to
// z = y' - J·y and makes the factor triangular, after which z depends on the
// first sources alone: those are the innovation, and their columns the gain.
func (f *Filter) update(s *State) error {
	b, coupled := f.layout.Block, f.model.Linearization == measure.EK1
	factor, link := s.Factor(), s.Link()
	if coupled {
		z, y := link.V.Slice(0, 0, b, link.V.Stride), link.V.Slice(b, 0, b, link.V.Stride)
		linalg.MulAdd(&z, &f.negated, &y)
	}
	link.Absorb(&factor)

	if f.model.Linearization == measure.IteratedEK0 {
		if err := f.iterate(s, factor.At(1, 0)/factor.At(0, 0)); err != nil {
			return err
		}
	}

	innovation, sources := s.Innovation(), linalg.View(f.sources, b, f.layout.Copies)
	copy(sources.Data, f.residual)
	linalg.SolveLower(&sources, &factor)
	inverse := 1 / s.Unit
	for i, v := range sources.Data {
		innovation.Data[i] = v * inverse
	}
	if f.diffusion == FixedDiffusion {
		f.innovationNorm = math.Hypot(f.innovationNorm, linalg.Norm(innovation.Data))
		f.observed += len(innovation.Data)
	}

	// Change back, to y and y' = z + J·y in their own rows.
	y, dy := factor.Slice(0, 0, b, linalg.Pad(2*b)), factor.Slice(b, 0, b, linalg.Pad(2*b))
	swap(factor.Data[:b*factor.Stride], factor.Data[b*factor.Stride:])
	if coupled {
		linalg.MulAdd(&dy, &f.slope, &y)
	}
	mean, gain := linalg.View(s.data, factor.Rows, f.layout.Copies), factor.Slice(0, 0, factor.Rows, b)
	linalg.MulAdd(&mean, &gain, &sources)
	return nil
}

// iterate measures the residual again at the y that the update would give,
// which is the predicted one plus gain times the residual.
func (f *Filter) iterate(s *State, gain float64) error {
	mean := s.Mean()
	y, dy := mean.Row(0), mean.Row(1)
	for i, z := range f.residual {
		f.sources[i] = y[i] + gain*z
	}
	if err := f.model.Equation.Eval(f.value, s.T, f.sources); err != nil {
		if errors.Is(err, fault.ErrNotFinite) {
			return nil // the first measurement stands
		}
		return err
	}
	var moved, changed float64
	for i, v := range f.value {
		z, inverse := s.H*v-dy[i], 1/f.shape[i]
		moved += math.Abs(f.sources[i]-y[i]) * inverse
		changed += math.Abs(z-f.residual[i]) * inverse
		f.residual[i] = z
	}
	if moved > 0 {
		f.stiffness = changed / moved
	}
	return nil
}

// Stiffness returns IteratedEK0's estimate of |h·λ| on the last step, for the
// eigenvalues λ of the Jacobian that its correction excited.
func (f *Filter) Stiffness() float64 { return f.stiffness }

func swap(a, b []float64) {
	for i := range b[:len(a)] {
		a[i], b[i] = b[i], a[i]
	}
}
