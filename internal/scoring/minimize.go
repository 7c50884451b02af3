package scoring

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Problem is a minimisation, less its objective and its start.
type Problem struct {
	Variables  []Variable
	Tolerance  float64 // on the decrease that is still to be had
	Iterations int
	Central    bool // differences
	Workers    int

	rough bool
}

// Optimum is where a minimisation ended.
type Optimum struct {
	X []float64
	*Terms
	*Slopes

	// Remaining is the further decrease that the quadratic model promises.
	Remaining float64

	// Stalled says that no step leads lower, whatever the model promises.
	Stalled bool
}

// Negligible is a decrease that moves no variable by a twentieth of its standard
// error. A minimisation that rounding stalls within it has converged.
const Negligible = 1e-3

const (
	firstDamping, leastDamping = 1e-2, 1e-30

	// A step covers at most this share of the way to a bound that is not yet near,
	// since models degenerate on their bounds.
	approach, near = 0.8, 1e-3
)

// Minimize descends from x. With an error it returns the best point so far, or
// nil if x itself failed.
func (p Problem) Minimize(ctx context.Context, f Func, x []float64) (*Optimum, error) {
	terms, err := f(x)
	if err != nil {
		return nil, err
	}
	o, damping := &Optimum{X: slices.Clone(x), Terms: terms}, 0.0
	for iteration := 0; ; iteration++ {
		if o.Onward != nil {
			f = o.Onward
		}
		o.Remaining = math.Inf(1)
		if o.Slopes, err = p.differentiate(ctx, f, o.X, o.Terms, o.Slopes); err != nil {
			return o, err
		}
		if _, o.Remaining = p.step(o, 0, false); o.Remaining <= p.tolerance() || iteration == p.Iterations {
			return o, nil
		}
		if iteration == 0 && o.Remaining > 1 {
			damping = firstDamping * p.stiffest(o)
		}
		damping = p.descend(ctx, f, o, damping)
		o.Stalled = math.IsInf(damping, 1) && ctx.Err() == nil
		if ctx.Err() != nil || o.Stalled && (p.rough || o.Remaining < Negligible) {
			return o, ctx.Err()
		}
		if o.Stalled { // perhaps because the slopes are noise
			p.rough, o.Stalled, damping = true, false, 0
		}
	}
}

func (p *Problem) tolerance() float64 {
	if p.rough {
		return max(p.Tolerance, Negligible/100)
	}
	return p.Tolerance
}

// descend moves o to a lower point and returns the damping for the next step,
// which is infinite if there is no such point.
func (p *Problem) descend(ctx context.Context, f Func, o *Optimum, damping float64) float64 {
	value := o.Value()
	for growth := 4.0; ctx.Err() == nil && !math.IsInf(damping, 1); growth *= 2 {
		x, promised := p.step(o, damping, true)
		if damping > 0 && promised >= 0 && promised < p.tolerance()/100 && growth > 4 {
			break
		}
		if terms := try(f, x, promised); terms != nil {
			if value-terms.Value() < promised/2 {
				bent := p.bend(o, x, terms, damping)
				if other := try(f, bent, promised); other != nil && other.Value() < terms.Value() {
					x, terms = bent, other
				}
			}
			if terms.Value() < value {
				miss := 2*(value-terms.Value())/promised - 1
				o.X, o.Terms = x, terms
				return damping * max(0.1, 1-miss*miss*miss)
			}
		}
		if damping == 0 {
			damping = 1e-6 * p.stiffest(o)
		}
		damping = max(growth*damping, leastDamping)
	}
	return math.Inf(1)
}

func try(f Func, x []float64, promised float64) *Terms {
	if x == nil || !(promised > 0) {
		return nil
	}
	terms, _ := f(x)
	return terms
}

// bend corrects the step to x for the part of its residuals that the linear model
// missed, and so follows a curved valley (geodesic acceleration; Transtrum and
// Sethna 2012). It returns nil if the correction is too large to trust.
func (p *Problem) bend(o *Optimum, x []float64, at *Terms, damping float64) []float64 {
	n, move := len(o.Residuals), floats.SubTo(make([]float64, len(x)), x, o.X)
	missed := make([]float64, n)
	for i, r := range at.Residuals {
		missed[i] = r*math.Exp(at.LogScales[i]-o.LogScales[i]) - o.Residuals[i]
	}
	for j, m := range move {
		floats.AddScaled(missed, -m, o.factor.RawRowView(j)[:n])
	}
	slopes := Slopes{Gradient: slices.Clone(o.Gradient), Information: o.Information}
	for j := range x {
		slopes.Gradient[j] += floats.Dot(missed, o.factor.RawRowView(j)[:n])
	}
	bent, _ := p.step(&Optimum{X: o.X, Slopes: &slopes}, damping, true)
	var excess float64
	for j, m := range move {
		excess += p.weight(o, j) * ((bent[j]-x[j])*(bent[j]-x[j]) - m*m/2)
	}
	if !(excess < 0) {
		return nil
	}
	return bent
}

// weight returns the j-th variable's share of the damping. Damping relative
// changes, not those that the data see, keeps a variable that has little effect
// from running away.
func (p *Problem) weight(o *Optimum, j int) float64 {
	size := p.Variables[j].size(o.X[j], 0.03)
	return 1 / (size * size)
}

func (p *Problem) stiffest(o *Optimum) (largest float64) {
	for j, v := range p.Variables {
		if !v.Log {
			largest = max(largest, o.Information.At(j, j)/p.weight(o, j))
		}
	}
	return largest
}

// step minimises the damped quadratic model in the box, pinning in turn the
// variables that would leave it. It returns the point and the decrease that the
// undamped model promises.
func (p *Problem) step(o *Optimum, damping float64, cautious bool) (x []float64, promised float64) {
	x = slices.Clone(o.X)
	var free []int
	for j, v := range p.Variables {
		if g := o.Gradient[j]; o.Information.At(j, j) > 0 && (x[j] > v.Min || g < 0) && (x[j] < v.Max || g > 0) {
			free = append(free, j)
		}
	}
	move, curved := make([]float64, len(x)), mat.NewVecDense(len(x), nil)
	for len(free) > 0 {
		solved := p.solve(o, free, move, damping)
		worst, fraction, stop := -1, 1.0, 0.0
		for i, j := range free {
			x[j] = o.X[j] + solved.AtVec(j)
			if limit := p.Variables[j].limit(o.X[j], x[j], cautious); limit != x[j] && (limit-o.X[j])/solved.AtVec(j) <= fraction {
				worst, fraction, stop = i, (limit-o.X[j])/solved.AtVec(j), limit
			}
		}
		if worst < 0 {
			break
		}
		j := free[worst]
		x[j], move[j], free = stop, stop-o.X[j], slices.Delete(free, worst, worst+1)
	}
	floats.SubTo(move, x, o.X)
	curved.MulVec(o.Information, mat.NewVecDense(len(x), move))
	promised = -floats.Dot(o.Gradient, move) - floats.Dot(move, curved.RawVector().Data)/2
	if !cautious {
		// Pinning can spoil the model's minimum, which must not pass for convergence.
		promised = max(promised, p.alongAxes(o))
	}
	return x, promised
}

// alongAxes returns the most that the model promises for moving one variable.
func (p *Problem) alongAxes(o *Optimum) (most float64) {
	for j, g := range o.Gradient {
		if h := o.Information.At(j, j); h > 0 {
			move := p.Variables[j].Clamp(o.X[j]-g/h) - o.X[j]
			most = max(most, -move*(g+h*move/2))
		}
	}
	return most
}

// limit returns how far a step from one value toward another may go.
func (v Variable) limit(from, to float64, cautious bool) float64 {
	bound := v.Max
	if to < from {
		bound = v.Min
	}
	if cautious && !v.Log && math.Abs(bound-from) > near*v.size(bound, 0.03) {
		bound = from + approach*(bound-from)
	}
	return min(max(to, min(from, bound)), max(from, bound))
}

// solve returns the moves of the free variables, given those of the others.
func (p *Problem) solve(o *Optimum, free []int, move []float64, damping float64) *mat.VecDense {
	n := len(move)
	damped, slope := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	damped.CopySym(o.Information)
	for _, j := range free {
		if diagonal := damped.At(j, j); p.Variables[j].Log { // on the scale of the others
			damped.SetSym(j, j, diagonal*(1+damping/(p.stiffest(o)+leastDamping)))
		} else {
			damped.SetSym(j, j, diagonal+damping*p.weight(o, j))
		}
	}
	slope.MulVec(o.Information, mat.NewVecDense(n, move))
	slope.AddVec(slope, mat.NewVecDense(n, o.Gradient))
	inverse, _ := Invert(damped, free)
	var solved mat.VecDense
	solved.MulVec(inverse, slope)
	solved.ScaleVec(-1, &solved)
	return &solved
}
