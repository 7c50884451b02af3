package ensemble

import "math"

// RandomStep gives each step of a classical scheme a random length, and takes the
// result for the solution at the nominal time (Abdulle and Garegnani 2020).
// Whatever the scheme conserves, every path conserves.
//
// F is told the nominal time, so jumps and lags stay where they are. The paths of
// an equation that does not depend on t differ only in how far along its orbit
// they are. They cannot show an error across the orbit, such as Euler's gain of
// energy, nor any error in a component at its turning point.
type RandomStep struct {
	Scheme Scheme

	// A step is uniform, with the mean h and the variance
	// Scale·h^(2·NoiseOrder+1). The paths converge at the lesser of NoiseOrder and
	// the scheme's order, which is NoiseOrder's default. If Scale is zero, the noise is
	// calibrated, and follows the growth of the error over time.
	Scale, NoiseOrder float64
}

func (m RandomStep) recipe() (recipe, error) {
	r, err := m.Scheme.recipe(m.NoiseOrder, m.Scale, func(w *walker, s oneStep) stepper { return randomStepper{w, s} })
	r.clocked, r.power = true, r.power-1 // the noise is relative to h
	return r, err
}

// mostRelativeStep bounds the standard deviation of a step over its mean, so that
// every step goes forward.
const mostRelativeStep = 0.577

type randomStepper struct {
	*walker
	scheme oneStep
}

func (r randomStepper) cross(s *stretch) error {
	r.scheme.restart()
	for k := range s.steps {
		t := s.time(k)
		speed := 1 + r.shrink*r.levels(t)[0]*math.Sqrt(12)*(r.random.Float64()-0.5)
		if err := r.scheme.step(r.nextRow(), r.newestRow(), t, s.h, speed); err != nil {
			return err
		}
		if err := r.commit(t + s.h); err != nil {
			return err
		}
	}
	return nil
}
