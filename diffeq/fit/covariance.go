package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/internal/scoring"
)

// information returns the curvature of the likelihood at an optimum. For Gaussian
// noise that is the expected one, as in least squares. Counts, and DALTON's terms
// for the equation, get the observed one where that can be had.
func (t *task) information(o *scoring.Optimum) *mat.SymDense {
	l := t.exact
	if t.settings.Method == Profiling || l.kind != DALTON && !slices.ContainsFunc(l.series, func(s *series) bool { return s.Noise.counts() }) {
		return o.Information
	}
	f := l.terms
	if terms, err := f(o.X); err == nil && terms.Smooth != nil {
		f = terms.Smooth
	}
	var inner []int // the variables with room on both sides
	probes := make([]float64, len(o.X))
	for j, v := range t.variables {
		if probes[j] = 0.02 / math.Sqrt(o.Information.At(j, j)); o.X[j]-2*probes[j] > v.Min && o.X[j]+2*probes[j] < v.Max {
			inner = append(inner, j)
		}
	}
	if _, flat := scoring.Invert(o.Information, scoring.Free(t.variables)); len(inner) == 0 || slices.Contains(flat, true) {
		return o.Information
	}

	var hessian mat.SymDense
	fd.Hessian(&hessian, func(moves []float64) float64 {
		x := slices.Clone(o.X)
		for i, j := range inner {
			x[j] += moves[i] * probes[j]
		}
		terms, err := f(x)
		if err != nil {
			return math.NaN()
		}
		return terms.Value()
	}, make([]float64, len(inner)), &fd.Settings{Formula: fd.Central, Step: 1})
	observed := mat.NewSymDense(len(o.X), nil)
	observed.CopySym(o.Information)
	for a, i := range inner {
		for b, j := range inner {
			observed.SetSym(i, j, hessian.At(a, b)/(probes[i]*probes[j]))
		}
	}
	if _, flat := scoring.Invert(observed, scoring.Free(t.variables)); slices.Contains(flat, true) {
		return o.Information
	}
	return observed
}

// vague is the standard error, relative to a parameter's size, beyond which the
// data are taken to say nothing of it.
const vague = 1e3

func (r *Result) setCovariance(inverse *mat.SymDense, flat []bool) {
	n := len(r.Theta)
	r.Cov = mat.NewSymDense(n, nil)
	if finite(r.surplus) {
		r.Cov.ScaleSym(r.surplus, inverse.SliceSym(0, n))
	}
	for j, v := range r.task.variables[:n] {
		unknown := flat[j] || r.freedom == 0 || math.Sqrt(r.Cov.At(j, j)) > vague*max(math.Abs(r.Theta[j]), v.Scale)
		if r.Unidentifiable[j] = unknown && v.Free(); r.Unidentifiable[j] {
			r.Cov.SetSym(j, j, math.Inf(1))
			r.warn("%s is not identifiable: other values fit the data as well", r.Names[j])
		}
		r.StdErr[j] = math.Sqrt(r.Cov.At(j, j))
	}
}

// setScatter sets the covariance to a multiple of that of the estimates which
// other data would give, to first order. Each row holds the residuals of one such
// data set at the optimum.
func (r *Result) setScatter(o *scoring.Optimum, residuals *mat.Dense, multiple float64) {
	inverse, flat := scoring.Invert(o.Information, scoring.Free(r.task.variables))
	var estimates mat.Dense
	var cov mat.SymDense
	estimates.Product(residuals, o.Jacobian().T(), inverse)
	stat.CovarianceMatrix(&cov, &estimates, nil)
	cov.ScaleSym(multiple, &cov)
	r.setCovariance(&cov, flat)
}
