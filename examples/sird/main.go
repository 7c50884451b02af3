// Sird recovers an epidemic's unknown, changing contact rate from noisy counts of
// the infected, in one pass that also holds the population constant.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/measure"
)

const days, countError = 100, 0.002

// sird writes the change of the susceptible, infected, recovered and dead.
func sird(dy, y []float64, contact float64) {
	infections, recoveries, deaths := contact*y[0]*y[1], 0.06*y[1], 0.002*y[1]
	dy[0], dy[1], dy[2], dy[3] = -infections, infections-recoveries-deaths, recoveries, deaths
}

// trueContact dips during a lockdown.
func trueContact(t float64) float64 { return 0.2 - 0.14*math.Exp(-(t-35)*(t-35)/200) }

func population(y []float64) float64 { return floats.Sum(y[:4]) }

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// simulate returns daily counts of the infected.
func simulate(ctx context.Context) (measure.Data, error) {
	data := measure.Data{Components: []int{1}, StdDev: []float64{countError}}
	truth, err := diffeq.Solve(ctx, diffeq.IVP{Y0: []float64{0.99, 0.01, 0, 0}, T1: days, F: func(dy []float64, t float64, y []float64) {
		sird(dy, y, trueContact(t))
	}}, &diffeq.Settings{SaveAt: floats.Span(make([]float64, days), 1, days)})
	if err != nil {
		return data, err
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for p := range truth.Points() {
		data.Times, data.Values = append(data.Times, p.T), append(data.Values, []float64{p.Mean[1] + countError*rng.NormFloat64()})
	}
	return data, nil
}

func run(ctx context.Context) error {
	data, err := simulate(ctx)
	if err != nil {
		return err
	}
	// The contact rate is a fifth component, which noise makes a random walk.
	model := diffeq.IVP{Y0: []float64{0.99, 0.01, 0, 0, 0.2}, T1: days, F: func(dy []float64, _ float64, y []float64) {
		sird(dy, y, y[4])
		dy[4] = 0
	}}
	sol, err := diffeq.Solve(ctx, model, &diffeq.Settings{Operators: []measure.Operator{
		measure.ODE{Noise: []float64{0, 0, 0, 0, 0.008}}, data, measure.Conserved(population),
	}})
	if err != nil {
		return err
	}
	sample, err := sol.Sample(data.Times, rand.NewPCG(3, 4))
	if err != nil {
		return err
	}

	fmt.Println("day   contact rate    true")
	var counts, contacts []float64
	var inMean, inSample float64
	for n, day := range data.Times {
		p, err := sol.At(day)
		if err != nil {
			return err
		}
		counts, contacts = append(counts, data.Values[n][0]), append(contacts, trueContact(day))
		inMean, inSample = max(inMean, math.Abs(population(p.Mean)-1)), max(inSample, math.Abs(population(sample.RawRowView(n))-1))
		if n%15 == 4 {
			fmt.Printf("%3.0f   %.3f ± %.3f   %.3f\n", day, p.Mean[4], p.StdDev[4], contacts[n])
		}
	}
	fmt.Printf("The population strays by at most %.0e in the mean and %.0e in a sample.\n", inMean, inSample)

	people, err := chart.Plot(chart.Axes{Title: "An epidemic with a lockdown", X: "day", Y: "share of the population"},
		chart.Band{Of: sol, Components: []int{0, 1, 2, 3}, Names: []string{"susceptible", "infected", "recovered", "dead"}},
		chart.Dots{X: data.Times, Y: counts, Name: "counts"})
	if err != nil {
		return err
	}
	contact, err := chart.Plot(chart.Axes{X: "day", Y: "contact rate"},
		chart.Band{Of: sol, Components: []int{4}, Names: []string{"inferred"}},
		chart.Line{X: data.Times, Y: contacts, Name: "true", Reference: true})
	if err != nil {
		return err
	}
	fmt.Println("The picture is sird.png.")
	return chart.Write("sird.png", people, contact)
}
