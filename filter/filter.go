package filter

import (
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// Filter takes the steps of one forward pass. A step is proposed, which is
// cheap and gives its error, and then accepted or forgotten. Neither allocates.
type Filter struct {
	model Model
	shape *shape

	rosenbrock  bool
	transitions []transition
	measurement measurement
	calibration calibration
	worker
	helpers []worker
}

// New returns a filter for the model.
func New(m Model) *Filter {
	l := m.Layout()
	f := &Filter{model: m, shape: &shape{l, l.offsets(), m.priors(&l)}}
	ioup, isIOUP := m.Prior.(prior.IOUP)
	f.rosenbrock = isIOUP && ioup.Rate == nil
	f.transitions = newTransitions(f.shape)
	f.measurement.init(&f.model, f.shape)
	f.calibration.init(&f.model, f.shape)
	f.worker = newWorker(f.shape)
	return f
}

// Layout returns the layout of the filter's states.
func (f *Filter) Layout() *Layout { return &f.shape.Layout }

// NewController returns one that suits the filter.
func (f *Filter) NewController() Controller {
	discretizes, shared := !f.transitions[0].everyStep && !f.rosenbrock, f.measurement.shared
	return Controller{Order: f.shape.Order, Steady: discretizes || shared != nil && shared.solver.Factors()}
}

// NewState returns a state with zero covariance, kept in data, which is
// Layout.Size zeros.
func (f *Filter) NewState(data []float64) State { return State{shape: f.shape, data: data} }

// Propose predicts the mean at t from prev into next, and measures the
// equation there. It returns the local error as a multiple of the tolerance.
func (f *Filter) Propose(next, prev *State, t float64) (float64, error) {
	if err := f.predictMean(next, prev, t); err != nil {
		return 0, err
	}
	if err := f.measurement.linearize(next); err != nil {
		return 0, err
	}
	return f.calibration.estimate(next, prev, &f.measurement, f.transitions), nil
}

// Accept completes the step that was last proposed.
func (f *Filter) Accept(next, prev *State) error {
	f.calibration.setNoise(next, prev, &f.measurement)
	for i := 0; i < len(f.transitions) && next.Unit != prev.Unit; i++ {
		f.transitions[i].changeUnit(prev.Unit / next.Unit)
	}
	switch {
	case f.model.Linearization == measure.IteratedEK0:
		if err := f.iterateGroups(next, prev); err != nil {
			return err
		}
	case f.model.Workers > 1 && f.shape.Groups >= fewestShared:
		f.shareGroups(next, prev)
	default:
		f.takeGroups(&f.worker, next, prev, 0, f.shape.Groups)
	}
	return checkFinite(next)
}

// Commit takes note of an accepted step that is not to be done over.
func (f *Filter) Commit(s *State) {
	f.calibration.record(s)
	if shared := f.measurement.shared; shared != nil {
		factor := s.Factor(0)
		shared.gamma = factor.At(0, 0) / factor.At(1, 0)
	}
}

func checkFinite(s *State) error {
	// Whatever is wrong in the factor reaches y through the gain.
	if i := linalg.FirstNonFinite(s.data[:s.shape.Degree*s.shape.Dim()]); i >= 0 {
		return fmt.Errorf("%w: component %d overflowed at t=%g", fault.ErrNotFinite, i, s.T)
	}
	return nil
}

// predictMean computes m⁻ = A·m.
func (f *Filter) predictMean(next, prev *State, t float64) error {
	next.T, next.H, next.Restarted, next.Inner, next.shape = t, t-prev.T, false, false, f.shape
	if f.rosenbrock {
		if err := f.followJacobian(next, prev); err != nil {
			return err
		}
	}
	for i := range f.transitions {
		step := &f.transitions[i]
		step.prepare(next.shape, i, next.H, prev.H)
		step.to.Data, step.from.Data = next.data[i:], prev.data[i:]
		linalg.Mul(&step.to, &step.scaled, &step.from)
	}
	return nil
}

// followJacobian gives the step a prior whose rate is the Jacobian at its start.
func (f *Filter) followJacobian(next, prev *State) error {
	rate, err := f.model.Equation.LinearPart(prev.T, f.measurement.unscaled(prev.data, prev.H), f.model.Tolerance.Abs)
	if err != nil {
		return err
	}
	own := *f.shape
	own.priors = []prior.Process{prior.IOUP{Order: own.Order, Rate: rate}}
	next.shape, f.transitions[0].h, f.measurement.rate = &own, 0, rate
	return nil
}

// Resume makes f, a new filter of the same model, go on where another is.
func (f *Filter) Resume(other *Filter) {
	f.calibration.diffusionMemory = other.calibration.diffusionMemory
	for i := range other.transitions {
		other.transitions[i].h = 0 // so that both go on alike
	}
	if shared := f.measurement.shared; shared != nil {
		shared.gamma = other.measurement.shared.gamma
		other.measurement.shared.solver.Discard()
	}
	f.calibration.own = slices.Clone(other.calibration.own)
	f.calibration.norms = slices.Clone(other.calibration.norms)
}

// WorstComponent returns the component with the largest residual, for its
// tolerance, in the step that was last proposed.
func (f *Filter) WorstComponent() (worst int) {
	z, w := f.measurement.residual, f.calibration.weights
	for i := range z {
		if math.Abs(z[i])/w[i] > math.Abs(z[worst])/w[worst] {
			worst = i
		}
	}
	return worst
}

// Stiffness returns IteratedEK0's estimate of |h·λ| on the last step, for the
// eigenvalues λ of the Jacobian that its correction excited.
func (f *Filter) Stiffness() float64 { return f.measurement.stiffness }

// Gentle reports whether the Jacobian of the last step is known, and so small that
// an explicit method would be accurate on it.
func (f *Filter) Gentle() bool {
	return f.model.Linearization == measure.EK1 && !f.shape.FullRank && f.measurement.radius() < 0.6
}
