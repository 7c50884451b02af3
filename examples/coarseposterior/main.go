// Coarseposterior infers a parameter with a solver that is too coarse, three times
// over. A solver that ignores its own error gives a posterior that is narrow and
// wrong. One that counts it gives a wider one.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/elliptic"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

var ctx = context.Background()

func main() {
	fmt.Printf("%-47s %5s  %-19s %s\n", "95% intervals", "truth", "error ignored", "error counted")
	check(chart.Write("coarseposterior.png", neuron(), lorenz(), rod()))
	fmt.Println("The picture is coarseposterior.png.")
}

// simulated returns the problem of finding one parameter from 20 measurements.
func simulated(truth, end float64, stdDev []float64, model func(theta []float64) diffeq.Problem) fit.Problem {
	e := fit.Experiment{Model: model, Data: measure.Data{Times: floats.Span(make([]float64, 20), end/20, end), StdDev: stdDev}}
	e.Data = must(e.Simulate(ctx, []float64{truth}, rand.NewPCG(1, 1), nil))
	return fit.Problem{Params: []fit.Param{{Start: truth, Prior: distuv.LogNormal{Mu: math.Log(truth), Sigma: 1}}}, Experiments: []fit.Experiment{e}}
}

func sample(p fit.Problem, s fit.Settings) *fit.Posterior {
	s.Method, s.Chains, s.Draws = fit.LeastSquares, 2, 600
	posterior := must(fit.Sample(ctx, p, &s))
	for _, warning := range posterior.Warnings {
		fmt.Println("warning:", warning)
	}
	return posterior
}

// neuron uses Euler's method, plain and with calibrated noise.
func neuron() *plot.Plot {
	p := simulated(3, 8, []float64{0.3, 0.3}, func(c []float64) diffeq.Problem { return problems.Neuron(0.2, 0.2, c[0], 8) })
	euler := func(scale float64, paths int) fit.Settings {
		return fit.Settings{Likelihood: fit.Randomized, Ensemble: &ensemble.Settings{
			Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler, Scale: scale}, Step: 0.2, Paths: paths,
		}}
	}
	return compare("FitzHugh–Nagumo's c, Euler steps of 0.2", 3, sample(p, euler(1e-30, 1)), sample(p, euler(0, 30)))
}

// lorenz uses one filter, for its mean alone and for its whole posterior.
func lorenz() *plot.Plot {
	p := simulated(28, 2, []float64{0.1, 0.1, 0.1}, func(rho []float64) diffeq.Problem { return problems.Convection(rho[0], 2) })
	coarse := &diffeq.Settings{Prior: prior.IWP{Order: 3}, Step: 0.05, Diffusion: filter.FixedDiffusion}
	return compare("Lorenz's ρ, a filter of order 3 at steps of 0.05", 28,
		sample(p, fit.Settings{Solver: coarse, Likelihood: fit.Classical}), sample(p, fit.Settings{Solver: coarse, Likelihood: fit.Fenrir}))
}

// rod finds the conductivity of the right part of a rod from its temperatures, by
// five finite elements that miss the joint.
func rod() *plot.Plot {
	const truth, noise = 3.0, 0.006
	places := []float64{0.3, 0.45, 0.7}
	solve := func(right float64, s elliptic.Settings) (paths [][]float64, err error) {
		solution, err := elliptic.Solve(ctx, elliptic.Problem{X1: 1, U1: 2, Source: func(x float64) float64 { return 4 * x }, Kappa: func(x float64) float64 {
			if x > 0.5 {
				return right
			}
			return 1
		}}, &s)
		if err != nil {
			return nil, err
		}
		for _, path := range solution.Paths() {
			var values []float64
			for _, x := range places {
				values = append(values, must(path.At(x)))
			}
			paths = append(paths, values)
		}
		return paths, nil
	}
	data, rng := must(solve(truth, elliptic.Settings{Elements: 1000, Scale: 1e-30, Paths: 1}))[0], rand.New(rand.NewPCG(1, 1))
	for i := range data {
		data[i] += noise * rng.NormFloat64()
	}
	posterior := func(scale float64, paths int) *fit.Posterior {
		return sample(fit.Problem{
			Params: []fit.Param{{Start: 2, Prior: distuv.LogNormal{Sigma: 1}}},
			LogLikelihood: func(theta []float64, rng *rand.Rand) float64 {
				drawn, err := solve(theta[0], elliptic.Settings{Elements: 5, Scale: scale, Paths: paths, Seed: rng.Uint64()})
				if err != nil {
					return math.Inf(-1)
				}
				logs := make([]float64, len(drawn))
				for i, values := range drawn {
					logs[i] = -math.Pow(floats.Distance(values, data, 2)/noise, 2) / 2
				}
				return floats.LogSumExp(logs)
			},
		}, fit.Settings{})
	}
	return compare("A rod's conductivity, five elements", truth, posterior(1e-30, 1), posterior(0, 30))
}

// compare prints the intervals of two posteriors, and draws their densities.
func compare(title string, truth float64, ignored, counted *fit.Posterior) *plot.Plot {
	interval := func(p *fit.Posterior) string {
		return fmt.Sprintf("%.4f to %.4f", p.Quantile(0, 0.025), p.Quantile(0, 0.975))
	}
	fmt.Printf("%-50s %2g  %-19s %s\n", title, truth, interval(ignored), interval(counted))
	return must(chart.Plot(chart.Axes{Title: title, Y: "density, scaled"}, density(ignored, "error ignored"), density(counted, "error counted"),
		chart.Line{X: []float64{truth, truth}, Y: []float64{0, 1}, Name: "truth", Reference: true}))
}

func density(p *fit.Posterior, name string) chart.Line {
	draws, width := mat.Col(nil, 0, p.Draws), p.StdDev[0]/3
	line := chart.Line{X: floats.Span(make([]float64, 200), floats.Min(draws)-3*width, floats.Max(draws)+3*width), Y: make([]float64, 200), Name: name}
	for i, x := range line.X {
		for _, draw := range draws {
			line.Y[i] += distuv.Normal{Mu: draw, Sigma: width}.Prob(x)
		}
	}
	floats.Scale(1/floats.Max(line.Y), line.Y)
	return line
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
