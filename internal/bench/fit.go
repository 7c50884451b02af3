package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func init() {
	otherRows["likelihood"] = fenrirRow
	sections["fit"] = timeFits
	studies["fit-success"] = successRates
	studies["fit-coverage"] = coverage
}

var fitStarts = flag.Int("starts", 100, "the `number` of starts in each row of fit-success")

// A trial is a model, and data that are simulated from it.
type trial struct {
	name  string
	truth []float64
	box   []fit.Interval
	fit.Experiment
}

func newTrial(name string, truth []float64, box []fit.Interval, times []float64, stdDev []float64, model func([]float64) diffeq.Problem) trial {
	components := make([]int, len(stdDev))
	for i := range components {
		components[i] = i
	}
	return trial{name, truth, box, fit.Experiment{Model: model, Data: measure.Data{Times: times, Components: components, StdDev: stdDev}}}
}

func evenTimes(to float64, count int) []float64 {
	return floats.Span(make([]float64, count), 0, to)
}

// problem returns the trial with the data of the given seed.
func (t trial) problem(seed uint64, start []float64) fit.Problem {
	t.Data = must(t.Simulate(context.Background(), t.truth, rand.NewPCG(seed, 1), nil))
	p := fit.Problem{Experiments: []fit.Experiment{t.Experiment}}
	for j, x := range start {
		p.Params = append(p.Params, fit.Param{Start: x, Bounds: &t.box[j]})
	}
	return p
}

func unbounded(n int) (box []fit.Interval) {
	for range n {
		box = append(box, fit.Interval{Max: math.Inf(1)})
	}
	return box
}

func neuronTrial() trial {
	return newTrial("FitzHugh–Nagumo", []float64{0.2, 0.2, 3}, []fit.Interval{{Min: -2, Max: 2}, {Min: -2, Max: 2}, {Min: 0.1, Max: 15}},
		evenTimes(20, 21), []float64{0.1, 0.1}, func(p []float64) diffeq.Problem { return problems.Neuron(p[0], p[1], p[2], 20) })
}

// Two trials have the models, times and noise of real data sets.
func pineneTrial() trial {
	return newTrial("α-pinene", []float64{5.93e-5, 2.96e-5, 2.05e-5, 27.4e-5, 4e-5}, unbounded(5),
		[]float64{1230, 3060, 4920, 7800, 10680, 15030, 22620, 36420}, []float64{0.75, 0.75, 0.75, 0.75, 0.75},
		func(k []float64) diffeq.Problem { return problems.Pinene(k) })
}

func lynxTrial() trial {
	t := newTrial("lynx and hare", []float64{0.54, 0.027, 0.8, 0.024, 34.6, 5.8}, unbounded(6), evenTimes(20, 21), []float64{0.25, 0.25},
		func(p []float64) diffeq.Problem { return problems.PredatorPrey(p[0], p[1], p[2], p[3], p[4:], 20) })
	t.Noise = fit.LogNormal
	return t
}

func fenrirRow() contender {
	t := neuronTrial()
	p, data := t.Model(t.truth), t.problem(1, nil).Experiments[0].Data
	settings := &fit.Settings{Solver: &diffeq.Settings{
		Prior: prior.IWP{Order: 3}, Linearization: measure.EK1, Step: 0.1, Diffusion: filter.FixedDiffusion,
	}}
	return contender{name: "Fenrir, EK1(3), 200 steps", work: func() { must(fit.LogLikelihood(context.Background(), p, data, settings)) }}
}

// timeFits times the default Estimate, with noise of unknown level.
func timeFits() {
	header("simulated data", "parameters", "Estimate")
	for _, c := range []struct {
		trial
		start []float64
	}{
		{pineneTrial(), []float64{1e-4, 1e-4, 1e-4, 1e-4, 1e-4}},
		{lynxTrial(), []float64{1, 0.05, 1, 0.05, 30, 4}},
		{neuronTrial(), []float64{0.5, 0.5, 12}},
	} {
		if match.MatchString(c.name) {
			p := c.problem(1, c.start)
			p.Experiments[0].Data.StdDev = nil
			row(c.name, fmt.Sprint(len(c.start)), duration(fastest(time.Second, func() { must(fit.Estimate(context.Background(), p, nil)) })))
		}
	}
}

// successRates counts the uniform starts from which the parameters come out
// within 5%, on the problems of Beck and others (2024). Each has its own data.
func successRates() {
	noise, rate := []float64{math.Sqrt(0.1)}, fit.Interval{Min: 0.001, Max: 5}
	header("problem", "method", "starts", "reach the truth", "time a start")
	for _, t := range []trial{
		newTrial("pendulum", []float64{3}, []fit.Interval{{Min: 0.1, Max: 10}}, evenTimes(10, 1001), noise,
			func(p []float64) diffeq.Problem { return problems.PendulumOfLength(p[0]) }),
		newTrial("Lotka–Volterra 2", []float64{1.5, 1}, []fit.Interval{rate, rate}, evenTimes(20, 2001), noise,
			func(p []float64) diffeq.Problem { return problems.PredatorPrey(p[0], p[1], 3, 1, []float64{1, 1}, 20) }),
		newTrial("Lotka–Volterra 4", []float64{1.5, 1, 3, 1}, []fit.Interval{rate, rate, rate, rate}, evenTimes(20, 2001), noise,
			func(p []float64) diffeq.Problem {
				return problems.PredatorPrey(p[0], p[1], p[2], p[3], []float64{1, 1}, 20)
			}),
		newTrial("Hodgkin–Huxley 3", []float64{25, 7, 0.1}, []fit.Interval{{Min: 0.5, Max: 80}, {Min: 1e-4, Max: 15}, {Min: 1e-4, Max: 0.6}},
			evenTimes(100, 10001), noise, func(p []float64) diffeq.Problem { return problems.HodgkinHuxley(p[0], p[1], p[2]) }),
	} {
		for _, m := range []struct {
			name string
			fit.Settings
		}{
			{"default", fit.Settings{}},
			{"tempering", fit.Settings{Method: fit.Tempering}},
			{"Fenrir tempered", fit.Settings{Method: fit.Tempering, Likelihood: fit.Fenrir}},
			{"least squares", fit.Settings{Method: fit.LeastSquares}},
		} {
			if match.MatchString(t.name + " " + m.name) {
				began := time.Now()
				share := t.successRate(&m.Settings)
				row(t.name, m.name, fmt.Sprint(*fitStarts), fmt.Sprintf("%.0f%%", 100*share), duration(time.Since(began).Seconds()/float64(*fitStarts)))
			}
		}
	}
}

func (t trial) successRate(s *fit.Settings) (share float64) {
	for seed := range uint64(*fitStarts) {
		rng, start := rand.New(rand.NewPCG(seed, 2)), make([]float64, len(t.box))
		for j, b := range t.box {
			start[j] = b.Min + (b.Max-b.Min)*rng.Float64()
		}
		s.Seed = seed
		if r, _ := fit.Estimate(context.Background(), t.problem(seed, start), s); r != nil {
			floats.Div(r.Theta, t.truth)
			floats.AddConst(-1, r.Theta)
			if floats.Norm(r.Theta, 2) < 0.05*math.Sqrt(float64(len(start))) {
				share += 1 / float64(*fitStarts)
			}
		}
	}
	return share
}

// coverage counts how often the 95% intervals hold the truth, with noise of
// unknown level.
func coverage() {
	const sets = 200
	header("simulated data", "data sets", "from standard errors, by parameter", "from profiles, by parameter")
	for _, t := range []trial{neuronTrial(), pineneTrial()} {
		if !match.MatchString(t.name) {
			continue
		}
		wald, profile := make([]float64, len(t.truth)), make([]float64, len(t.truth))
		count := func(percent *float64, i fit.Interval, truth float64) {
			if i.Min <= truth && truth <= i.Max {
				*percent += 100.0 / sets
			}
		}
		for seed := range uint64(sets) {
			p := t.problem(seed, floats.ScaleTo(make([]float64, len(t.truth)), 1.2, t.truth))
			p.Experiments[0].Data.StdDev = nil
			r := must(fit.Estimate(context.Background(), p, nil))
			for j, truth := range t.truth {
				count(&wald[j], must(r.Interval(j, 0.95)), truth)
				count(&profile[j], must(r.Profile(context.Background(), j, 0.95)), truth)
			}
		}
		row(t.name, fmt.Sprint(sets), fmt.Sprintf("%.1f", wald), fmt.Sprintf("%.1f", profile))
	}
}
