package main

import (
	"fmt"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
)

func init() { sections["errorbars"] = priceErrorBars }

// priceErrorBars times a smoothed solve with the textbook bars and with the
// fitted ones, each read at every grid point.
func priceErrorBars() {
	header("problem", "components", "linearisation", "textbook bars", "fitted bars", "added")
	for _, c := range []struct {
		problems.IVP
		linearization measure.Linearization
	}{
		{problems.LotkaVolterra(), measure.Auto},
		{problems.VanDerPol(1e5), measure.Auto},
		{problems.Robertson(), measure.Auto},
		{problems.HIRES(), measure.Auto},
		{problems.Pleiades(), measure.Auto},
		{problems.LotkaVolterra(), measure.EK0},
		{problems.Lorenz96(100), measure.EK0},
		{problems.Lorenz96(1000), measure.EK0},
		{problems.Lorenz96(10_000), measure.EK0},
	} {
		if !match.MatchString(c.Name) {
			continue
		}
		measureWith := func(raw bool) float64 {
			return fastest(usualBudget, func() {
				solveAndRead(c.IVP.IVP, &diffeq.Settings{Linearization: c.linearization, RawPosterior: raw})
			})
		}
		raw, fitted := measureWith(true), measureWith(false)
		row(c.Name, fmt.Sprint(len(c.Y0)), c.linearization.String(), duration(raw), duration(fitted), fmt.Sprintf("%+.0f%%", 100*(fitted/raw-1)))
	}
}
