package fit

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/scoring"
)

// Result is an estimate. Its slices have an entry for each parameter, unless they
// say otherwise. What a cancelled Estimate did not reach is NaN or nil.
type Result struct {
	Names []string
	Theta []float64

	// StdErr and Cov come from the curvature of the likelihood. With Gaussian noise
	// of unknown level, Cov is the usual (JᵀJ)⁻¹·RSS/(n-p). A fixed parameter has
	// zero for its standard error, and one that is not identifiable has +Inf.
	StdErr []float64
	Cov    *mat.SymDense

	// LogLikelihood is NaN for TwoStage and Matching, as is their RSS.
	LogLikelihood float64

	// RSS is the sum of the squared residuals. Each is divided by the level of its
	// noise unless that is the unknown one, so with known levels it is χ². For
	// counts it is the deviance.
	RSS float64

	// Levels has the unknown level of the noise in each experiment, at its most
	// likely value, and zero for the others.
	Levels []float64

	// Solutions has the fitted solution of each experiment. Their bars are the
	// solver's alone: ensemble.Propagate, given Theta and Cov, adds the estimates'.
	Solutions []*diffeq.Solution

	Converged      bool
	AtBound        []bool // free, and yet at an end of its Bounds
	Unidentifiable []bool // other values fit as well

	// Warnings says in words whatever is wrong with the estimate.
	Warnings []string

	task    *task
	x       []float64
	maximum bool    // whether x is one of the task's likelihood
	freedom float64 // n-p if the noise was estimated, and else +Inf
	surplus float64 // n/(n-p) likewise, and else 1
}

func (t *task) newResult(x []float64) *Result {
	n := len(t.Params)
	r := &Result{
		Names: slices.Clone(t.names[:n]), Theta: slices.Clone(x[:n]), StdErr: slices.Repeat([]float64{math.NaN()}, n),
		LogLikelihood: math.NaN(), RSS: math.NaN(), AtBound: make([]bool, n), Unidentifiable: make([]bool, n),
		Levels: make([]float64, len(t.Experiments)), task: t, x: x, freedom: math.Inf(1), surplus: 1,
	}
	for i, s := range t.exact.series {
		if s.level >= 0 {
			r.Levels[i] = math.Exp(x[s.level])
		}
	}
	for j, v := range t.variables[:n] {
		if r.AtBound[j] = v.Free() && (x[j] == v.Min || x[j] == v.Max); r.AtBound[j] {
			r.warn("%s is at its bound, where a standard error means little: use Profile", r.Names[j])
		}
	}
	return r
}

func (r *Result) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// describe fills in what the optimum tells.
func (r *Result) describe(o *scoring.Optimum, solverError float64) {
	l := r.task.exact
	r.LogLikelihood = -o.Value()
	r.sumSquares(o.Residuals)
	v := l.judge(o.X, o.Residuals)
	exact := v.unexplained < 1e-11 // so that the solver's error is all that is left

	// What is left may be below the solver's rounding, and then cannot be had.
	r.Converged = o.Remaining < scoring.Negligible || exact
	if !r.Converged && o.Stalled && o.Remaining < 0.5 { // within a standard error of where the slopes point
		r.Converged = true
		r.warn("the likelihood has a kink at its maximum, as where an event meets a measurement: use Profile")
	}
	if o.Slopes != nil {
		r.setCovariance(scoring.Invert(r.task.information(o), scoring.Free(r.task.variables)))
	}
	if v.misfit() {
		r.warn("χ² is %.4g for %g values: the model or the stated noise is wrong, or this is a local optimum", v.chiSquare, v.count)
	} else if v.correlation > 4 && v.unexplained > 1e-6 {
		r.warn("neighbouring residuals are correlated, so the standard errors are too small: the model is incomplete, or this is a local optimum")
	}
	if solverError > 0.1 && !exact {
		r.warn("the solver's error may move the estimates by %.2g standard errors, and finer steps do not cure it", solverError)
	}
}

// sumSquares sets the RSS and the degrees of freedom.
func (r *Result) sumSquares(residuals []float64) {
	n, free, estimated := float64(len(residuals)), 0.0, false
	r.RSS = 0
	for i, s := range r.task.exact.series {
		level := 1.0
		if s.level >= 0 && !s.Noise.counts() {
			level, estimated = r.Levels[i], true
		}
		for _, residual := range residuals[:s.count] {
			r.RSS += residual * residual * level * level
		}
		residuals = residuals[s.count:]
	}
	for _, v := range r.task.variables[:len(r.Theta)] {
		if v.Free() {
			free++
		}
	}
	if estimated {
		r.freedom = max(n-free, 0)
		r.surplus = n / r.freedom
	}
}

// solve finds the fitted solutions, with their error bars.
func (r *Result) solve() error {
	l := r.task.exact
	l.solver.RawPosterior = r.task.settings.Solver != nil && r.task.settings.Solver.RawPosterior
	for i, s := range l.series {
		solution, err := diffeq.Solve(l.ctx, s.Model(slices.Clone(r.Theta)), &l.solver)
		if r.Solutions = append(r.Solutions, solution); err != nil {
			return l.about(i, err)
		}
	}
	return nil
}

// String returns a table of the estimates, and the warnings.
func (r *Result) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "parameter\testimate\tstd. error\t95% interval")
	for j, name := range r.Names {
		interval, _ := r.Interval(j, 0.95)
		fmt.Fprintf(w, "%s\t%.5g\t%.2g\t%.4g to %.4g\n", name, r.Theta[j], r.StdErr[j], interval.Min, interval.Max)
	}
	w.Flush()
	fmt.Fprintf(&b, "log-likelihood %.2f, RSS %.5g\n", r.LogLikelihood, r.RSS)
	return b.String() + warnings(r.Warnings)
}

func warnings(all []string) (text string) {
	for _, warning := range all {
		text += "warning: " + warning + "\n"
	}
	return text
}
