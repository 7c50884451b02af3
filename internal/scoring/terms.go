// Package scoring minimises a negative log-likelihood in a box, by Fisher's
// method of scoring with the damping of Levenberg and Marquardt. On a sum of
// squares that is their method. A likelihood that is given term by term reveals
// its curvature to first differences, so this takes a small part of the
// evaluations that a quasi-Newton method needs.
package scoring

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
)

// Func evaluates the objective. An error rejects the point.
type Func func(x []float64) (*Terms, error)

// Terms is the value Σ (r²/2 + c) + Rest, where each r is a standardised
// residual and c is, but for a constant, the logarithm of what it was divided by.
type Terms struct {
	Residuals, LogScales []float64
	Rest                 float64

	// Cost is the work that the evaluation took, for the caller's use.
	Cost int

	// Rough says that the objective has tiny jumps, which only wide probes see past.
	Rough bool

	// Smooth, if not nil, is a version of the objective that is fit to be
	// differenced near this point. Onward, if not nil, replaces the objective for
	// steps from this point.
	Smooth, Onward Func
}

// Value returns the negative log-likelihood.
func (t *Terms) Value() float64 {
	return floats.Dot(t.Residuals, t.Residuals)/2 + floats.Sum(t.LogScales) + t.Rest
}

// Variable describes one coordinate. Equal bounds fix it.
type Variable struct {
	Min, Max float64
	Scale    float64 // a typical size
	Log      bool    // it is a logarithm, whose size is 1 whatever its value
}

// Free reports whether the variable can move.
func (v Variable) Free() bool { return v.Min < v.Max }

// Clamp returns the nearest value within the bounds.
func (v Variable) Clamp(x float64) float64 { return min(max(x, v.Min), v.Max) }

// size returns the magnitude of x, or the given share of the Scale if that is more.
func (v Variable) size(x, share float64) float64 {
	if v.Log {
		return 1
	}
	return max(math.Abs(x), share*v.Scale)
}

// Slopes is the gradient and the expected curvature at a point.
type Slopes struct {
	Gradient    []float64
	Information *mat.SymDense

	factor *mat.Dense // of the information: by variable, the residuals' slopes and then the scales'
}

// Jacobian has a row for each variable: the slopes of the residuals.
func (s *Slopes) Jacobian() mat.Matrix {
	rows, columns := s.factor.Dims()
	return s.factor.Slice(0, rows, 0, columns/2)
}

// The probes of one-sided and of central differences, as shares of the size, and
// of the central ones for an objective that is rough.
const forwardProbe, centralProbe, roughProbe = 1e-6, 2e-5, 2e-3

func (p *Problem) probe() float64 {
	switch {
	case p.rough:
		return roughProbe
	case p.Central:
		return centralProbe
	}
	return forwardProbe
}

// differentiate returns the slopes at x, where f gave at. known is those of a
// point nearby, or nil.
func (p *Problem) differentiate(ctx context.Context, f Func, x []float64, at *Terms, known *Slopes) (*Slopes, error) {
	if at.Smooth != nil {
		if smooth, err := at.Smooth(x); err == nil {
			f, at = at.Smooth, smooth
		}
	}
	p.rough = p.rough || at.Rough
	n := len(at.Residuals)
	s := &Slopes{make([]float64, len(x)), mat.NewSymDense(len(x), nil), mat.NewDense(len(x), 2*n, nil)}
	err := crew.Do(ctx, p.Workers, len(x), func(_, j int) (err error) {
		v := p.Variables[j]
		if !v.Free() {
			return nil
		}
		// Near zero, the distance that changes the likelihood sets the scale.
		share := 1e-2
		if known != nil {
			share = min(1, 1/(v.Scale*math.Sqrt(known.Information.At(j, j))))
		}
		row, size := s.factor.RawRowView(j), v.size(x[j], max(share, 1e-9))
		s.Gradient[j], err = p.difference(row, f, x, at, j, p.probe()*size)
		// A wide probe must still stay where the residuals are linear.
		if linear := max(0.2/floats.Norm(row, 2), centralProbe*size); p.rough && linear < roughProbe*size/2 {
			s.Gradient[j], err = p.difference(row, f, x, at, j, linear)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.Information.SymOuterK(1, s.factor)
	if sum := mat.Trace(s.Information) + floats.Sum(s.Gradient); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, fault.NotFinite("the slope of the likelihood overflowed")
	}
	return s, nil
}

// difference returns the derivative by the j-th variable, and writes that
// variable's row of a factor of the information.
func (p *Problem) difference(row []float64, f Func, x []float64, at *Terms, j int, probe float64) (slope float64, err error) {
	ends, span := [2]*Terms{at, at}, 0.0
	for side, sign := range [2]float64{1, -1} {
		moved := append([]float64(nil), x...)
		if moved[j] = p.Variables[j].Clamp(x[j] + sign*probe); moved[j] == x[j] || span > 0 && !p.Central && !p.rough {
			continue
		}
		var terms *Terms
		if terms, err = f(moved); err == nil {
			ends[side], span = terms, span+math.Abs(moved[j]-x[j])
		}
	}
	if span == 0 {
		return 0, err
	}

	up, down, n := ends[0], ends[1], len(at.Residuals)
	slope = (up.Rest - down.Rest) / span
	for i, r := range at.Residuals {
		dr, dc := (up.Residuals[i]-down.Residuals[i])/span, (up.LogScales[i]-down.LogScales[i])/span
		// The mean's part and the scale's. The latter's weight is 2 on average;
		// 1+r² keeps a step in the logarithm of a scale below 1.
		row[i], row[n+i] = dr+r*dc, math.Sqrt(1+r*r)*dc
		slope += r*dr + dc
	}
	return slope, nil
}
