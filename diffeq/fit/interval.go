package fit

import (
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/internal/fault"
)

// Interval returns the confidence interval of the j-th parameter that its
// standard error gives, cut to its bounds. It uses Student's distribution if the
// level of the noise was estimated.
func (r *Result) Interval(j int, confidence float64) (Interval, error) {
	if err := r.checkInterval(j, confidence); err != nil {
		return Interval{}, err
	}
	width := distuv.UnitNormal.Quantile((1 + confidence) / 2)
	if positive(r.freedom) {
		width = distuv.StudentsT{Sigma: 1, Nu: r.freedom}.Quantile((1 + confidence) / 2)
	}
	v := r.task.variables[j]
	return Interval{v.Clamp(r.Theta[j] - width*r.StdErr[j]), v.Clamp(r.Theta[j] + width*r.StdErr[j])}, nil
}

func (r *Result) checkInterval(j int, confidence float64) error {
	switch {
	case j < 0 || j >= len(r.Theta):
		return fault.Invalid("there is no parameter %d among %d", j, len(r.Theta))
	case !(confidence > 0 && confidence < 1):
		return fault.Invalid("the confidence is %g: it must lie between 0 and 1", confidence)
	}
	return nil
}
