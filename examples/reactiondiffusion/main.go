// Reactiondiffusion solves the Allen–Cahn equation on a grid of 10,000 cells, with
// no Jacobian and no matrix. Its error lies along the moving fronts. The bars are
// for the error in time alone; that of the grid in space is not in them.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/problems"
)

const side = 100

// square is a field on the unit square, as gonum's heat map reads it.
type square []float64

func (square) Dims() (columns, rows int)   { return side, side }
func (square) X(column int) float64        { return (float64(column) + 0.5) / side }
func (s square) Y(row int) float64         { return s.X(row) }
func (s square) Z(column, row int) float64 { return s[row*side+column] }

func panel(name string, values []float64) *plot.Plot {
	p, colours := plot.New(), plotter.NewHeatMap(square(values), moreland.SmoothBlueRed().Palette(255))
	p.Title.Text = fmt.Sprintf("%s, from %.2g (blue) to %.2g (red)", name, slices.Min(values), slices.Max(values))
	p.X.Label.Text, p.Y.Label.Text, colours.Rasterized = "x", "y", true
	p.Add(colours)
	fmt.Println(p.Title.Text)
	return p
}

func main() {
	problem := problems.AllenCahn(side).IVP
	sol, err := diffeq.Solve(context.Background(), problem, &diffeq.Settings{RelTol: 1e-4, AbsTol: 1e-4, SaveAt: []float64{problem.T1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d equations in %d steps, to t = %g\n", len(problem.Y0), sol.Stats().Steps, problem.T1)
	last := sol.Final()
	if err := chart.Write("reactiondiffusion.png", panel("The field", last.Mean), panel("Its standard deviation", last.StdDev)); err != nil {
		log.Fatal(err)
	}
	fmt.Println("The picture is reactiondiffusion.png.")
}
