// Jakstat solves a delay equation: STAT molecules are activated by a receptor,
// enter the nucleus, and come back some minutes later.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	// An invented pulse of activity that peaks after eight minutes.
	receptor := func(t float64) float64 { return math.Pow(t/8*math.Exp(1-t/8), 2) }
	problem := problems.JAKSTAT([4]float64{1.92, 0.41, 0.093, 0.174}, 3.7, 200, receptor)

	sol, err := diffeq.Solve(context.Background(), problem, &diffeq.Settings{RelTol: 1e-3})
	if err != nil {
		log.Fatal(err)
	}
	p, err := sol.At(30)
	if err != nil {
		log.Fatal(err)
	}
	names := []string{"inactive", "active", "paired", "in the nucleus"}
	fmt.Println("After 30 minutes:")
	for i, name := range names {
		fmt.Printf("%-15s %9.5f ± %.0e\n", name, p.Mean[i], p.StdDev[i])
	}

	if _, err := chart.Save("jakstat.png", chart.Axes{Title: "JAK-STAT signalling", X: "minutes", Y: "amount"},
		chart.Band{Of: sol, Names: names, Magnify: chart.Visible}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("The picture is jakstat.png.")
}
