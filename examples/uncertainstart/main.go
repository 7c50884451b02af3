// Uncertainstart forecasts a predator and its prey from counts that are known to
// 10%. It tells what that costs from what the solver's own error does.
package main

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	model := func(start []float64) diffeq.Problem {
		p := problems.LotkaVolterra().IVP
		p.Y0 = start
		return p
	}
	e, err := ensemble.Propagate(context.Background(), model, []float64{1, 1}, mat.NewDiagDense(2, []float64{0.01, 0.01}), nil)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Printf("%d solves\n t   prey    ± from the start   ± from the solver\n", len(e.Paths()))
	for t := 2.0; t <= 10; t += 2 {
		s, err := e.Spread(t)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%2.0f   %.3f   %.3f              %.1e\n", t, s.Mean[0], s.Between[0], s.Solver[0])
	}
	_, err = chart.Save("uncertainstart.png", chart.Axes{Title: "From a start known to 10%"}, chart.Band{Of: e, Names: []string{"prey", "predators"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("The picture is uncertainstart.png.")
}
