package ensemble

import "math"

// AdditiveNoise adds Gaussian noise to the state after each step of a classical
// scheme (Conrad, Girolami, Särkkä, Stuart and Zygalakis 2017).
type AdditiveNoise struct {
	Scheme Scheme

	// A step h adds the variance Scale·h^(2·NoiseOrder+1) to each component. The
	// paths converge at the lesser of NoiseOrder and the scheme's order, which is
	// NoiseOrder's default. If Scale is zero, the noise is calibrated for each
	// component, and follows the local error over time. It then shrinks near zero in a
	// component that keeps its sign, such as a population.
	Scale, NoiseOrder float64
}

func (m AdditiveNoise) recipe() (recipe, error) {
	return m.Scheme.recipe(m.NoiseOrder, m.Scale, func(w *walker, s oneStep) stepper { return additiveStepper{w, s} })
}

type additiveStepper struct {
	*walker
	scheme oneStep
}

func (a additiveStepper) cross(s *stretch) error {
	a.scheme.restart()
	for k := range s.steps {
		t, next := s.time(k), a.nextRow()
		if err := a.scheme.step(next, a.newestRow(), t, s.h, 1); err != nil {
			return err
		}
		for i, level := range a.levels(t) {
			if level *= a.shrink; a.noise.oneSigned[i] && 8*level > math.Abs(next[i]) {
				level = math.Abs(next[i]) / 8
			}
			next[i] += level * a.random.NormFloat64()
		}
		if err := a.commit(t + s.h); err != nil {
			return err
		}
	}
	return nil
}
