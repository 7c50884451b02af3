package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// Tolerance allows component i an error of Abs[i] + Rel·|y_i| on each step.
type Tolerance struct {
	Rel float64
	Abs []float64
}

// Size returns the magnitude against which the relative error of component i
// is judged where its value is y.
func (t *Tolerance) Size(i int, y float64) float64 { return math.Abs(y) + t.Abs[i]/t.Rel }

// Sizes writes each component's Size, counting in its change over a step.
func (t *Tolerance) Sizes(dst, y, change []float64) { addSizes(dst, y, change, t.Abs, 1/t.Rel) }

// SmallestStep returns the shortest step that float64 resolves at time t.
func SmallestStep(t float64) float64 { return linalg.Larger(4*linalg.Epsilon*math.Abs(t), 1e-290) }

// Controller is a proportional–integral step-size controller (Gustafsson 1991).
type Controller struct {
	Order int

	// Steady keeps the step as it is while that is nearly right, for a filter that
	// pays for each new length.
	Steady bool

	lastLog  float64 // of the error of the last accepted step
	rejected bool
}

const (
	caution   = 3    // multiplies the local error, so that the global one stays near the tolerance
	logSafety = -0.2 // the step aims this far below the longest that would pass

	integralGain, proportionalGain = 0.4, 0.25
	largestGrowth, largestCut      = 5, 0.1
	leastChange, mostChange        = 0.95, 1.08
)

// FirstStep returns the length of a first step from the exact state s: one on
// which the Nordsieck vector decays fast enough to reach the tolerance at the
// first term that it lacks.
func (c *Controller) FirstStep(s *State, tolerance *Tolerance) float64 {
	x, logRatio := linalg.View(s.Mean(), c.Order+1, s.shape.Dim()), math.Inf(1)
	for k := max(1, c.Order-1); k <= c.Order; k++ {
		var largest float64
		for i, v := range x.Row(k) {
			largest = linalg.Larger(largest, math.Abs(v)/tolerance.Size(i, x.At(0, i)))
		}
		logRatio = min(logRatio, math.Log(tolerance.Rel)/float64(c.Order+1)-math.Log(largest)/float64(k))
	}
	return math.Abs(s.H) * math.Exp(logRatio) / 2
}

// Judge takes a step's error as a multiple of the tolerance. It returns
// whether to accept the step, and the ratio of the next one to it.
func (c *Controller) Judge(relativeError float64) (accept bool, ratio float64) {
	relativeError *= caution
	logError := roughLog(linalg.Larger(relativeError, 1e-30)) / float64(c.Order+1)
	if !(relativeError <= 1) {
		c.rejected = true
		if ratio = roughExp(logSafety - logError); !(ratio > largestCut && ratio < 1) {
			ratio = largestCut
		}
		return false, ratio
	}
	logError -= logSafety
	ratio = linalg.Smaller(roughExp(proportionalGain*c.lastLog-(integralGain+proportionalGain)*logError), largestGrowth)
	if c.rejected {
		ratio = min(ratio, 1)
	}
	if c.Steady && ratio > leastChange && ratio < mostChange {
		ratio = 1
	}
	c.lastLog, c.rejected = linalg.Larger(logError, -1), false
	return true, ratio
}

// roughLog is the logarithm to 0.006, which is ample for a step's length. The exact
// one and its inverse take a tenth of a cheap step. x is positive and normal.
func roughLog(x float64) float64 {
	bits := math.Float64bits(x)
	fraction := float64(int64(bits&(1<<52-1))) / (1 << 52)
	return math.Ln2 * (float64(int(bits>>52)-1023) + fraction + 0.3466*fraction*(1-fraction))
}

// roughExp is its inverse to 0.3%, for |x| < 700.
func roughExp(x float64) float64 {
	biased := x*math.Log2E + 1023
	whole := int64(biased)
	fraction := biased - float64(whole)
	return math.Float64frombits(uint64(whole)<<52) * (1 + fraction - 0.3397*fraction*(1-fraction))
}
