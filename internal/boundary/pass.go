package boundary

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// A pass is one run of the smoother, with the estimate of its error.
type pass struct {
	path        *smoother.Path
	mean        *defect.Smoothed
	e, rounding *defect.Curve
	sizes       linalg.Matrix // by which each interval's roughness is judged
	surprises   []float64
	peaks       []int

	// These are the largest values relative to the solution's size.
	error float64 // of e, and of the boundary residuals
	moved float64 // of the corrected mean less the curve that was linearised along

	// So are these, but they excuse the rounding of a large component in a small one.
	excused, sensitivity float64 // of e, and of rounding
}

// pass smooths along a curve, on its mesh. reach is that of localSizes.
func (s *solver) pass(curve *defect.Curve, reach float64) (p *pass, err error) {
	scale, floor := s.scale(curve), s.floor(curve.Typical())
	p = &pass{sizes: localSizes(curve, floor, reach)}
	if p.path, p.mean, err = s.smooth(curve, scale, &p.sizes); err != nil {
		return nil, err
	}
	u := p.mean.Values
	if err = s.equation.Evaluate(s.ctx, u); err != nil {
		return nil, err
	}
	p.surprises = s.surprises(p, floor)
	p.peaks = peaks(p.surprises)
	for _, n := range p.peaks {
		if err = p.mean.Sharpen(s.equation, n); err != nil {
			return nil, err
		}
	}
	if p.e, err = s.correction(u, p.mean.Slopes, scale); err != nil {
		return nil, err
	}
	if p.rounding, err = s.equation.Rounding(s.ctx, u, scale, floor); err != nil {
		return nil, err
	}

	p.moved, _ = relative(p.corrected().Plus(-1, curve), curve, scale)
	for i := 0; i < len(scale) && s.Global; i++ {
		scale[i] = min(scale[i], 1)
	}
	p.error = s.largest(p.e, u, scale)
	if s.DefaultAbs {
		floats.AddConst(1e3*linalg.Epsilon*floats.Max(scale)/s.Tolerance.Rel, scale)
	}
	p.excused = s.largest(p.e, u, scale)
	p.sensitivity, _ = relative(p.rounding, u, scale)
	return p, nil
}

func (s *solver) largest(e, u *defect.Curve, scale []float64) float64 {
	largest, _ := relative(e, u, scale)
	return max(largest, s.equation.Miss(scale))
}

func (p *pass) corrected() *defect.Curve { return p.mean.Values.Plus(1, p.e) }

// localSizes returns the size of each component on each interval. reach is the
// share of its typical size that counts everywhere.
func localSizes(curve *defect.Curve, floor []float64, reach float64) linalg.Matrix {
	d, typical := len(floor), curve.Typical()
	sizes := linalg.View(make([]float64, curve.Intervals()*d), curve.Intervals(), d)
	for n := range sizes.Rows {
		values := curve.On(n)
		for i, y := range curve.Middle(n) {
			// The change keeps the size from vanishing where the sign turns.
			change := math.Abs(values.At(values.Rows-1, i) - values.At(0, i))
			sizes.Set(n, i, linalg.Larger(math.Abs(y), 4*change)+reach*typical[i]+1e-6*floor[i])
		}
	}
	return sizes
}

// surprises returns, for each interval, the change in the mean's highest
// derivative, beside its size. The local error is in proportion to that.
func (s *solver) surprises(p *pass, floor []float64) []float64 {
	surprises := make([]float64, p.sizes.Rows)
	for n := range surprises {
		highest := p.mean.Surprise(n)[s.Prior.Derivatives()*len(floor):]
		surprises[n] = largestTerm(highest, p.sizes.Row(n), floor) + linalg.Epsilon*linalg.Epsilon
	}
	return surprises
}

// peaks returns the intervals around each outstanding surprise, which is what a
// jump or a kink in f gives however fine the mesh. It may lie a few intervals off.
func peaks(surprises []float64) (intervals []int) {
	last := len(surprises) - 1
	usual, next := floats.Sum(surprises)/float64(last+1), 0
	for peak, surprise := range surprises {
		if surprise < 4*usual || surprise < floats.Max(surprises[max(peak-3, 0):min(peak+3, last)+1]) {
			continue
		}
		for next = max(next, peak-3); next <= min(peak+3, last); next++ {
			intervals = append(intervals, next)
		}
	}
	return intervals
}

func (s *solver) result(p *pass) *Result {
	posterior := smoother.NewPosterior(p.path)
	fit := defect.Fit{Posterior: posterior, Scale: []float64{diffusion(posterior.States(), p.e.Intervals())}}
	if !s.Raw {
		fit.Track = p.mean.Track(p.e, p.rounding)
	}
	return &Result{driver.Result{Fit: fit, Reached: s.T1}, p.e.Intervals(), s.iterations}
}

// diffusion returns the most likely multiple of the prior's noise. The boundary
// conditions, and the first steps, only use up the width of the start.
func diffusion(states []filter.State, intervals int) float64 {
	var sum float64
	for n := range states {
		sum += floats.Dot(states[n].Innovation(0), states[n].Innovation(0))
	}
	l := states[0].Layout()
	return math.Sqrt(sum / float64(l.Dim()*max(1, intervals+1-l.Order)))
}
