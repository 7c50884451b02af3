package fit

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/internal/mcmc"
)

// Posterior is draws of the parameters. Its slices have an entry for each
// parameter, followed by one named "noise" for each unknown level.
type Posterior struct {
	Names []string

	// Draws has a row for each draw, one chain after another, and a column for each name.
	Draws *mat.Dense

	Mean, StdDev []float64

	// RHat is near 1 if the chains agree. ESS is the number of independent draws that
	// would give the Mean as precisely. Both are NaN for a fixed parameter.
	RHat, ESS []float64

	// LogEvidence is the log-density of the data under the prior, cut to its bounds
	// and to where the model can be solved. It is NaN but for ParallelTempering.
	LogEvidence float64

	// Warnings says where the draws cannot be trusted yet.
	Warnings []string
}

// Chains are trusted once R-hat is below the first and they are worth the second
// in independent draws.
const trustedRHat, trustedESS = 1.05, 100

func (r *sampling) newPosterior(chains []chain) *Posterior {
	var values []float64
	for _, c := range chains {
		for _, x := range c.draws {
			for j := len(r.Params); j < len(x); j++ {
				x[j] = math.Exp(x[j])
			}
			values = append(values, x...)
		}
	}
	if len(values) == 0 {
		return nil
	}
	p := &Posterior{Names: r.names, Draws: mat.NewDense(len(values)/len(r.names), len(r.names), values), LogEvidence: math.NaN()}
	for j, name := range r.names {
		column := mat.Col(nil, j, p.Draws)
		mean, stdDev, rHat, ess := column[0], 0.0, math.NaN(), math.NaN()
		if r.variables[j].Free() {
			mean, stdDev = stat.MeanStdDev(column, nil)
			byChain := make([][]float64, len(chains))
			for i, c := range chains {
				byChain[i], column = column[:len(c.draws)], column[len(c.draws):]
			}
			if rHat, ess = mcmc.Diagnose(byChain); !(rHat < trustedRHat && ess > trustedESS) {
				p.Warnings = append(p.Warnings, fmt.Sprintf("%s has not mixed (R-hat %.2f, %.0f effective draws): raise Draws, or temper", name, rHat, ess))
			}
		}
		p.Mean, p.StdDev, p.RHat, p.ESS = append(p.Mean, mean), append(p.StdDev, stdDev), append(p.RHat, rHat), append(p.ESS, ess)
	}
	if r.settings.Sampler == ParallelTempering {
		p.LogEvidence = logEvidence(chains, len(r.target.Powers)-1)
	}
	return p
}

func logEvidence(chains []chain, stones int) (sum float64) {
	for k := range stones {
		var ratios []float64
		for _, c := range chains {
			for _, draw := range c.logRatios {
				ratios = append(ratios, draw[k])
			}
		}
		sum += logMeanExp(ratios)
	}
	return sum
}

func logMeanExp(x []float64) float64 { return floats.LogSumExp(x) - math.Log(float64(len(x))) }

// Quantile returns the value of the j-th parameter below which lies the given
// share of the draws, or NaN if there is no such parameter or share.
func (p *Posterior) Quantile(j int, share float64) float64 {
	if j < 0 || j >= len(p.Names) || !(share >= 0 && share <= 1) {
		return math.NaN()
	}
	column := mat.Col(nil, j, p.Draws)
	slices.Sort(column)
	return stat.Quantile(share, stat.Empirical, column, nil)
}

// String returns a table of the marginals, and the warnings.
func (p *Posterior) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "parameter\tmean\tstd. dev.\t95% interval\tR-hat\tESS")
	for j, name := range p.Names {
		fmt.Fprintf(w, "%s\t%.4g\t%.2g\t%.4g to %.4g\t%.2f\t%.0f\n", name, p.Mean[j], p.StdDev[j], p.Quantile(j, 0.025), p.Quantile(j, 0.975), p.RHat[j], p.ESS[j])
	}
	w.Flush()
	if !math.IsNaN(p.LogEvidence) {
		fmt.Fprintf(&b, "log evidence %.2f\n", p.LogEvidence)
	}
	return b.String() + warnings(p.Warnings)
}
