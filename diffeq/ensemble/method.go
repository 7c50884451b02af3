package ensemble

// A Method is a randomised solver: [AdditiveNoise], [RandomStep] or [SequentialGP].
//
// Each has a Scale, which multiplies the variance of its noise. If that is zero,
// the noise is calibrated so that the paths scatter as widely as the method errs.
type Method interface {
	// recipe checks the method and fills in its defaults.
	recipe() (recipe, error)
}

// A recipe is what the rest of the package needs to know of a method.
type recipe struct {
	order int // of the error without noise

	// The noise of a step h has the standard deviation √scale·h^power, unless it
	// was calibrated.
	scale, power float64
	calibrated   *noise
	calibratedAt float64 // step

	// clocked says that the noise is in the speed of time, not in each component.
	clocked bool

	// prepare does the work that all paths share, for stretches of so many steps
	// at most. It returns the maker of each goroutine's stepper.
	prepare   func(steps int) func(*walker) stepper
	tableSize int // the values that it keeps for each step
}

// A stepper takes its walker across a stretch, from the newest row.
type stepper interface{ cross(*stretch) error }

// stencil returns the number of points that interpolation at the method's order takes.
func (r *recipe) stencil() int { return 2 * (r.order/2 + 1) }

// calibratedMethod is a method whose noise is settled.
type calibratedMethod struct{ settled recipe }

func (m *calibratedMethod) recipe() (recipe, error) { return m.settled, nil }
