package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
)

// Profile returns the profile-likelihood interval of the j-th parameter: the
// values at which the best choice of the others passes the likelihood-ratio test.
// A side that never fails it ends at the parameter's bound, which may be infinite.
// It calls the problem's functions again.
func (r *Result) Profile(ctx context.Context, j int, confidence float64) (Interval, error) {
	if err := r.checkInterval(j, confidence); err != nil {
		return Interval{}, err
	}
	if !r.maximum || r.Cov == nil {
		return Interval{}, fault.Invalid("a profile needs a maximum of the likelihood, from AutoMethod, LeastSquares or Tempering")
	}
	p := profile{Result: r, likelihood: r.task.exact, j: j, goal: distuv.UnitNormal.Quantile((1 + confidence) / 2)}
	p.ctx = ctx
	p.solver.MaxSteps = cmp.Or(p.solver.MaxSteps, remoteSteps)
	low, err := p.end(-1)
	if err != nil {
		return Interval{}, err
	}
	high, err := p.end(1)
	return Interval{low, high}, err
}

// A profile follows the root of twice the drop in log-likelihood, which is nearly
// linear in the parameter, to where it equals the goal.
type profile struct {
	*Result
	likelihood
	j    int
	goal float64
}

// A station is a point of the profile.
type station struct {
	x    []float64
	root float64
}

const profileSteps, profileTolerance = 60, 2e-4

// end walks out on one side until it has passed the goal, and then closes in.
func (p *profile) end(side float64) (float64, error) {
	v, j := p.task.variables[p.j], p.j
	bound, step := v.Clamp(math.Inf(int(side))), p.goal*p.StdErr[j]
	size := max(math.Abs(p.x[j]), v.Scale)
	if !(step < size) {
		step = size / 2
	}
	inside, outside := station{x: p.x}, station{}
	for n := range profileSteps {
		value := v.Clamp(inside.x[j] + side*step)
		if outside.x != nil {
			share := 0.5
			if finite(outside.root) && n%4 != 3 {
				share = (p.goal - inside.root) / (outside.root - inside.root)
			}
			value = inside.x[j] + share*(outside.x[j]-inside.x[j])
		} else if inside.x[j] == bound || math.Abs(value) > 1e6*size {
			return bound, nil
		}
		next, err := p.visit(inside, value)
		switch {
		case err != nil:
			return 0, err
		case math.Abs(next.root-p.goal) < profileTolerance, outside.x != nil && math.Abs(outside.x[j]-inside.x[j]) < 1e-6*step:
			return value, nil
		case next.root > p.goal:
			outside = next
		case outside.x == nil:
			step *= min(1.2*(p.goal-next.root)/max(next.root-inside.root, 1e-9), 3)
			fallthrough
		default:
			inside = next
		}
	}
	return 0, fmt.Errorf("%w: the profile of %s did not settle near %g", diffeq.ErrNoConvergence, p.Names[j], inside.x[j])
}

func (p *profile) valueAt(x []float64) float64 {
	terms, err := p.terms(x)
	if err != nil {
		return math.Inf(1)
	}
	return terms.Value()
}

// visit maximises over the other variables with the j-th at the given value,
// starting from a station. Where the model fails, the root is infinite.
func (p *profile) visit(from station, value float64) (station, error) {
	x, j := slices.Clone(from.x), p.j
	x[j] = value
	optimizer := hold(p.task.optimizer(profileTolerance/2), x, j, j+1)
	along := slices.Clone(x) // the ridge of the quadratic model
	for i := range p.Theta {
		if slope := p.Cov.At(i, j) / p.Cov.At(j, j); finite(slope) {
			along[i] = optimizer.Variables[i].Clamp(x[i] + slope*(value-from.x[j]))
		}
	}
	if p.valueAt(along) < p.valueAt(x) {
		x = along
	}
	o, _ := optimizer.Minimize(p.ctx, p.terms, x)
	if o == nil || p.ctx.Err() != nil {
		return station{x, math.Inf(1)}, p.ctx.Err()
	}
	return station{o.X, math.Sqrt(2 * max(o.Value()+p.LogLikelihood, 0))}, nil
}
