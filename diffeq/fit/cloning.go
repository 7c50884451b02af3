package fit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/internal/fault"
)

// Cloning is posteriors of cloned data, for several priors and numbers of clones.
type Cloning struct {
	Clones     []int
	Posteriors [][]*Posterior // by prior, then by number of clones
}

// Clone samples with each set of priors, which has one for each parameter, and
// each number of clones (Lele, Dennis and Lutscher 2007). The priors should differ
// clearly, and the numbers be large. It needs two or more of each.
func Clone(ctx context.Context, p Problem, priors [][]distuv.LogProber, clones []int, s *Settings) (*Cloning, error) {
	if len(priors) < 2 || len(clones) < 2 || slices.Min(clones) < 1 || slices.Min(clones) == slices.Max(clones) {
		return nil, fault.Invalid("Clone needs two or more sets of priors, and two or more positive numbers of clones")
	}
	if i := slices.IndexFunc(priors, func(set []distuv.LogProber) bool { return len(set) != len(p.Params) }); i >= 0 {
		return nil, fault.Invalid("set %d has %d priors for %d parameters", i, len(priors[i]), len(p.Params))
	}
	c, settings := &Cloning{slices.Clone(clones), make([][]*Posterior, len(priors))}, *cmp.Or(s, &Settings{})
	p.Params = slices.Clone(p.Params)
	for i, set := range priors {
		for j, prior := range set {
			p.Params[j].Prior = prior
		}
		for _, settings.Clones = range clones {
			settings.Seed++
			posterior, err := Sample(ctx, p, &settings)
			if err != nil {
				return nil, err
			}
			c.Posteriors[i] = append(c.Posteriors[i], posterior)
		}
	}
	return c, nil
}

// Estimability is the test of Campbell and Lele (2014) for one quantity.
type Estimability struct {
	// Estimable says that the data determine the quantity: the prior has no effect
	// that is both significant and as large as the StdDev, and its variance falls as
	// the clones grow.
	Estimable bool

	// Estimate and StdErr are the maximum-likelihood ones if it is estimable, from the
	// most clones.
	Estimate, StdErr float64

	// PriorEffect and CloneEffect are the p-values of an analysis of variance of the
	// posterior means. If the clones have an effect, there are too few.
	PriorEffect, CloneEffect float64

	// Shrinkage is the power of the number of clones by which the variance falls: 1
	// for an estimable quantity, and 0 for another.
	Shrinkage float64
}

// Test tells whether the data determine a function of the parameters.
func (c *Cloning) Test(quantity func(theta []float64) float64) (e Estimability) {
	rows, columns := len(c.Posteriors), len(c.Clones)
	means, variances := mat.NewDense(rows, columns, nil), make([]float64, columns)
	for i, posteriors := range c.Posteriors {
		for k, p := range posteriors {
			values := make([]float64, p.Draws.RawMatrix().Rows)
			for n := range values {
				values[n] = quantity(mat.Row(nil, n, p.Draws))
			}
			mean, variance := stat.MeanVariance(values, nil)
			means.Set(i, k, mean)
			variances[k] += variance / float64(rows)
		}
	}
	fewest, most := slices.Index(c.Clones, slices.Min(c.Clones)), slices.Index(c.Clones, slices.Max(c.Clones))
	last := mat.Col(nil, most, means)
	e.Estimate, e.StdErr = stat.Mean(last, nil), math.Sqrt(variances[most]*float64(c.Clones[most]))
	e.Shrinkage = math.Log(variances[fewest]/variances[most]) / math.Log(float64(c.Clones[most])/float64(c.Clones[fewest]))

	byPrior, byClones := rowSquares(means), rowSquares(means.T())
	rest := max(stat.PopVariance(means.RawMatrix().Data, nil)*float64(rows*columns)-byPrior-byClones, 0)
	pValue := func(squares float64, levels int) float64 {
		f := distuv.F{D1: float64(levels - 1), D2: float64((rows - 1) * (columns - 1))}
		if ratio := squares / f.D1 / (rest / f.D2); finite(ratio) {
			return f.Survival(ratio)
		}
		return math.NaN()
	}
	e.PriorEffect, e.CloneEffect = pValue(byPrior, rows), pValue(byClones, columns)
	e.Estimable = e.Shrinkage > 0.5 && !(e.PriorEffect < 0.05 && stat.Variance(last, nil) > variances[most])
	return e
}

// rowSquares returns the sum of squares that the means of a table's rows explain.
func rowSquares(table mat.Matrix) float64 {
	rows, columns := table.Dims()
	means := make([]float64, rows)
	for i := range means {
		means[i] = stat.Mean(mat.Row(nil, i, table), nil)
	}
	return stat.PopVariance(means, nil) * float64(rows*columns)
}
