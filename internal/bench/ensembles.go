package main

import (
	"context"
	"fmt"
	"time"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func init() { sections["ensembles"] = priceEnsembles }

// priceEnsembles times calibrated paths of the classical Runge–Kutta method
// against plain ones, and two workers against one.
func priceEnsembles() {
	const paths, steps, budget = 400, 1000, time.Second
	header("problem", "components", "plain path", "method", "its path", "cost", "calibration", "two workers")
	for _, p := range []problems.IVP{problems.FitzHughNagumo(), problems.Lorenz(), problems.Lorenz96(40)} {
		if !match.MatchString(p.Name) {
			continue
		}
		plain := fastest(budget, func() {
			kept := make([][]float64, paths)
			for i := range kept {
				kept[i] = plainRungeKutta(p.IVP, steps)
			}
		})
		for _, method := range []ensemble.Method{ensemble.AdditiveNoise{}, ensemble.RandomStep{}} {
			var s *ensemble.Settings
			calibration := fastest(usualBudget, func() {
				s = must(ensemble.Calibrate(context.Background(), p.IVP, &ensemble.Settings{Method: method, Step: p.T1 / steps, Paths: paths}))
			})
			timeWith := func(workers int) float64 {
				s.Workers = workers
				return fastest(budget, func() { must(ensemble.Run(context.Background(), p.IVP, s)) })
			}
			one, two := timeWith(1), timeWith(2)
			row(p.Name, fmt.Sprint(len(p.Y0)), duration(plain/paths), fmt.Sprintf("%T", method), duration(one/paths),
				fmt.Sprintf("%.2f×", one/plain), duration(calibration), fmt.Sprintf("%.2f×", one/two))
		}
	}
}

// plainRungeKutta is the textbook loop, with no checks. It returns every step.
func plainRungeKutta(p diffeq.IVP, steps int) []float64 {
	d, h := len(p.Y0), (p.T1-p.T0)/float64(steps)
	path, work := make([]float64, (steps+1)*d), make([]float64, 5*d)
	k1, k2, k3, k4, stage := work[:d], work[d:2*d], work[2*d:3*d], work[3*d:4*d], work[4*d:]
	copy(path, p.Y0)
	for n := range steps {
		t, y, next := p.T0+float64(n)*h, path[n*d:][:d], path[(n+1)*d:][:d]
		along := func(length float64, slope []float64) []float64 {
			for i := range stage {
				stage[i] = y[i] + length*slope[i]
			}
			return stage
		}
		p.F(k1, t, y)
		p.F(k2, t+h/2, along(h/2, k1))
		p.F(k3, t+h/2, along(h/2, k2))
		p.F(k4, t+h, along(h, k3))
		for i := range next {
			next[i] = y[i] + h/6*(k1[i]+2*k2[i]+2*k3[i]+k4[i])
		}
	}
	return path
}
