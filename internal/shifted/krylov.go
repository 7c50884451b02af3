package shifted

import (
	"fmt"
	"math"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// errStalled is an ErrNotFinite, so that a solver answers it with a shorter
// step, which makes the system easier.
var errStalled = fmt.Errorf("%w: the Krylov iteration did not converge; give a Bandwidth or a Preconditioner", fault.ErrNotFinite)

const (
	reduction     = 1e-3 // of the residual; every solution is itself a small correction
	maxIterations = 400
)

// krylov is the workspace of van der Vorst's BiCGSTAB (1992), whose memory and
// work for each iteration, unlike those of GMRES, do not grow.
type krylov struct {
	r, shadow, p, v, t, preconditioned []float64
}

// solve overwrites x with A⁻¹·x. precondition approximates that in place.
func (k *krylov) solve(x []float64, apply func(dst, v []float64) error, precondition func(v []float64)) error {
	for _, vector := range []*[]float64{&k.r, &k.shadow, &k.p, &k.v, &k.t, &k.preconditioned} {
		if len(*vector) != len(x) {
			*vector = make([]float64, len(x))
		}
	}
	size := linalg.Norm(x)
	if size == 0 {
		return nil
	}
	linalg.ScaleTo(k.r, 1/size, x)
	copy(k.shadow, k.r)
	copy(k.p, k.r)
	clear(x)

	// advance moves x by a multiple of the preconditioned direction, whose image
	// under A goes to image. It reports whether the residual is then small.
	advance := func(image, direction []float64, multiple func() float64) (c float64, done bool, err error) {
		copy(k.preconditioned, direction)
		precondition(k.preconditioned)
		if err := apply(image, k.preconditioned); err != nil {
			return 0, true, err
		}
		c = multiple()
		linalg.ScaleAndAdd(x, c*size, k.preconditioned, x)
		linalg.ScaleAndAdd(k.r, -c, image, k.r)
		if math.IsNaN(c) || math.IsInf(c, 0) {
			return 0, true, errStalled
		}
		return c, linalg.Dot(k.r, k.r) < reduction*reduction, nil
	}
	rho := 1.0
	for range maxIterations {
		alpha, done, err := advance(k.v, k.p, func() float64 { return rho / linalg.Dot(k.shadow, k.v) })
		if done {
			return err
		}
		omega, done, err := advance(k.t, k.r, func() float64 { return linalg.Dot(k.t, k.r) / linalg.Dot(k.t, k.t) })
		if done {
			return err
		}
		previous := rho
		rho = linalg.Dot(k.shadow, k.r)
		linalg.ScaleAndAdd(k.p, -omega, k.v, k.p)
		linalg.ScaleAndAdd(k.p, rho/previous*alpha/omega, k.p, k.r)
	}
	return errStalled
}
