package diffeq

import (
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// Settings changes how a problem is solved. A zero field, or a nil *Settings,
// leaves the choice to the solver.
type Settings struct {
	// Each step may err by AbsTol + RelTol·|y| in each component. The defaults
	// are 1e-6 and 1e-9. The default AbsTol shrinks in proportion for a start below
	// 1e-3 in size. A RelTol below 1e-13 is beyond float64, and acts as that.
	RelTol, AbsTol float64

	// AbsTols gives AbsTol for each component, in its place. A zero entry leaves
	// that component to RelTol alone.
	AbsTols []float64

	// GlobalTol is a tolerance on the answer. The problem is solved again, with
	// tighter tolerances, until two standard deviations are below
	// GlobalTol·(1+|y|) everywhere. If that cannot be reached, Solve returns its
	// best solution and ErrNoConvergence.
	GlobalTol float64

	// Step fixes the length of the steps, but for a shorter last one. Grid fixes
	// every grid point instead, T0 and T1 included. There may be 1e9 steps.
	Step float64
	Grid []float64

	// MaxStep limits the length of adaptive steps. The default is a tenth of the
	// span, and less for a BVP or a perturbed solve. Set it if F has a pulse so brief
	// that a step could pass over it.
	MaxStep float64

	// MaxSteps limits the adaptive steps, rejected ones included. The default is
	// a million.
	MaxSteps int

	// MaxMemory limits the bytes that the stored steps take. The default is 4 GiB.
	MaxMemory int64

	// SaveAt lists, in order, the only times besides the last at which the
	// solution is kept. Memory then does not grow with the steps. It changes
	// neither the steps nor the means.
	SaveAt []float64

	// Prior is by default a prior.IWP whose order suits the tolerance.
	Prior prior.Process

	// Linearization is by default chosen from the dimension and the stiffness.
	Linearization measure.Linearization

	// Operators are information besides the equation.
	Operators []measure.Operator

	// Inference is smoother.EKS{} by default. The iterated smoothers, smoother.IEKS
	// and parallel.IEKS, keep every step whatever SaveAt says, linearise by EK1,
	// and take neither events nor delays.
	Inference filter.Inference

	// Start is the path from which an iterated smoother sets out, in place of a
	// sequential solve or of the Guess of a BVP. It must cover the span, and have been
	// made without SaveAt.
	Start *Solution

	// Workers is the number of goroutines that a solve may use, and that may call
	// the problem's functions at once. Zero is one, and a negative number is all
	// cores. The sequential inferences use more than one only to share the components
	// of a large system that have a covariance each, as with DiagonalEK1.
	Workers int

	// Diffusion says how the prior's variance is found, and DiffusionScale
	// multiplies the variance of filter.UnitDiffusion.
	Diffusion      filter.Diffusion
	DiffusionScale float64

	// RawPosterior reports the textbook covariance instead of the one fitted to
	// the estimated error. It saves the estimate's evaluations of F, but its bars
	// can be wrong by orders of magnitude.
	RawPosterior bool

	// Progress is called after every step.
	Progress func(Progress)
}

// Progress tells how far a solve has come.
type Progress struct {
	T        float64
	Fraction float64 // of the span
	Stats    Stats
}

// Stats counts the work of a solve.
type Stats struct {
	Steps, Rejected int // of the grid that the solution is on
	FuncEvals       int // every call of F, for whatever purpose
	Iterations      int // passes over the span: for GlobalTol, or the linearisations of an iterated smoother
}
