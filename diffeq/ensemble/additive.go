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
	return m.Scheme.recipe(m.NoiseOrder, m.Scale, func(w *walker, s oneStep) stepper { return &additiveStepper{w, s, unshared(w.dim)} })
}

type additiveStepper struct {
	*walker
	scheme  oneStep
	normals []float64
}

func (a *additiveStepper) cross(s *stretch) error {
	a.scheme.restart()
	for k := range s.steps {
		t, next := s.time(k), a.nextRow()
		if err := a.scheme.step(next, a.newestRow(), t, s.h, 1); err != nil {
			return err
		}
		a.perturb(next, a.levels(t))
		if err := a.commit(t + s.h); err != nil {
			return err
		}
	}
	return nil
}

func (a *additiveStepper) perturb(y, levels []float64) {
	a.random.Normals(a.normals)
	shrink, normals, oneSigned, y := a.shrink, a.normals[:len(levels)], a.noise.oneSigned[:len(levels)], y[:len(levels)]
	for i, level := range levels {
		if level *= shrink; 8*level > math.Abs(y[i]) && oneSigned[i] {
			level = math.Abs(y[i]) / 8
		}
		y[i] += level * normals[i]
	}
}
