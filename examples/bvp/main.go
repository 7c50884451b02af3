// Bvp solves a boundary layer, with its band, and then finds both solutions of
// three problems that have two.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	save("layer.png", layer()...)
	save("two-solutions.png", solutions(problems.Bratu(1)), solutions(problems.Painleve()), solutions(problems.LaneEmden()))
}

// layer solves εy” + y' = 1 with y(0) = y(1) = 0. The mesh is fixed and coarse, so
// that there is an error to show.
func layer() []*plot.Plot {
	const eps = 0.04
	sol := must(diffeq.Solve(context.Background(), diffeq.BVP{
		Dim: 2, T0: 0, T1: 1,
		F:  func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], (1-y[1])/eps },
		BC: func(res, y0, y1 []float64) { res[0], res[1] = y0[0], y1[0] },
	}, &diffeq.Settings{Step: 0.05}))

	var times, errors, deviations []float64
	for i := 1; i < 1000; i++ {
		p := must(sol.At(float64(i) / 1000))
		exact := p.T - math.Expm1(-p.T/eps)/math.Expm1(-1/eps)
		times, errors = append(times, p.T), append(errors, math.Abs(p.Mean[0]-exact))
		deviations = append(deviations, p.StdDev[0])
		if i == 10 || i == 500 {
			fmt.Printf("boundary layer: y(%.2f) = %.7f ± %.1e, and the true error is %.1e\n", p.T, p.Mean[0], p.StdDev[0], errors[i-1])
		}
	}
	return []*plot.Plot{
		must(chart.Plot(
			chart.Axes{Title: fmt.Sprintf("A boundary layer on %d intervals", sol.Stats().Steps), X: "t", Y: "y"},
			chart.Band{Of: sol, Components: []int{0}, Names: []string{"y"}, Magnify: chart.Visible},
		)),
		must(chart.Plot(
			chart.Axes{X: "t", LogY: true},
			chart.Line{X: times, Y: deviations, Name: "standard deviation"},
			chart.Line{X: times, Y: errors, Name: "true error", Reference: true},
		)),
	}
}

func solutions(p problems.BVP) *plot.Plot {
	layers := []chart.Layer{chart.Axes{Title: p.Name, X: "t", Y: "y"}}
	for i, sol := range must(diffeq.SolveAll(context.Background(), p.BVP, nil)) {
		name, at := fmt.Sprint("solution ", i+1), must(sol.At(0.5))
		fmt.Printf("%s, %s: y(0.5) = %.9f ± %.0e\n", p.Name, name, at.Mean[0], at.StdDev[0])
		layers = append(layers, chart.Band{Of: sol, Components: []int{0}, Names: []string{name}})
	}
	return must(chart.Plot(layers...))
}

func save(file string, plots ...*plot.Plot) {
	if err := chart.Write(file, plots...); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("The picture is %s.\n", file)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
