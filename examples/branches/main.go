// Branches finds that a Lane–Emden problem has several solutions, and weighs them.
// One Gaussian could describe only one.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func main() {
	// The slope is known at ½ and the value at 1. The value at ½ is thought to be 1.5 ± 2.
	slope := -math.Pow(13.0/12, -1.5) / 6
	star := problems.LaneEmden().BVP
	star.T0 = 0.5
	star.BC = func(res, y0, y1 []float64) { res[0], res[1] = y0[1]-slope, y1[0]-math.Sqrt(3)/2 }
	star.Guess = func(y []float64, _ float64) { y[0], y[1] = 1.5, slope }

	e, err := ensemble.Run(context.Background(), star, &ensemble.Settings{Method: ensemble.SequentialGP{}, StartStdDev: []float64{2, 1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("   u(½)   weight   paths")
	for _, b := range e.Branches() {
		fmt.Printf("%7.4f   %.4f   %d\n", b.Start[0], b.Weight, b.Count)
	}
	_, err = chart.Save("branches.png", chart.Axes{Title: "Solutions of a Lane–Emden problem, darker where more probable"},
		chart.Paths{Of: e, Components: []int{0}, Names: []string{"u"}, Count: 100})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("The picture is branches.png.")
}
