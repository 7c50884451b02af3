package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"image/color"
	"math"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/prior"
)

func init() { sections["precision"] = drawPrecision }

var picture = flag.String("picture", "precision.png", "the `file` to which the section precision draws")

// drawPrecision plots time against the error at the end.
func drawPrecision() {
	grid := make([][]*plot.Plot, 2)
	for n, name := range []string{"lotka", "pleiades", "vdp", "rober", "hires", "orego"} {
		grid[n/3] = append(grid[n/3], precisionOf(name, n == 0))
	}
	canvas := vgimg.New(36*vg.Centimeter, 21*vg.Centimeter)
	gap := 5 * vg.Millimeter
	for i, panels := range plot.Align(grid, draw.Tiles{Rows: 2, Cols: 3, PadX: gap, PadY: gap, PadRight: gap, PadLeft: gap / 2, PadTop: gap / 2, PadBottom: gap / 2}, draw.New(canvas)) {
		for j, panel := range panels {
			grid[i][j].Draw(panel)
		}
	}
	file := must(os.Create(*picture))
	must(vgimg.PngCanvas{Canvas: canvas}.WriteTo(file))
	check(file.Close())
	fmt.Println("Drawn to", *picture)
}

func precisionOf(name string, legend bool) *plot.Plot {
	p, unit := subjects[name], yardstick()
	var defaults, final, classical, peers plotter.XYs
	note := func(to *plotter.XYs, reached float64, work func()) {
		if reached < 0.1 && reached > 1e-11 { // the references have twelve digits
			*to = append(*to, plotter.XY{X: reached, Y: fastest(usualBudget/20, work)})
		}
	}
	for tolerance := range decades {
		s := diffeq.Settings{RelTol: tolerance, AbsTol: tolerance / 1000, MaxSteps: 30_000}
		if solution, err := diffeq.Solve(context.Background(), p.problem(), &s); err == nil {
			note(&defaults, endError(p.IVP, solution.Final().Mean), func() { solveAndRead(p.problem(), &s) })
		}
		for _, s.Linearization = range p.linearizations {
			for order := 3; order <= 8; order++ {
				s.Prior = prior.IWP{Order: order}
				c, reached := peerRow{output: "final"}.contender(p, s)
				note(&final, reached, c.work)
			}
		}
		if !slices.Equal(p.linearizations, stiffOnly) {
			work := func() []float64 { return dormandPrince(p.IVP.IVP, tolerance, tolerance/1000, 0) }
			note(&classical, endError(p.IVP, work()), func() { work() })
		}
	}
	for _, r := range peerRows() {
		if r.problem == name && r.output == "final" {
			peers = append(peers, plotter.XY{X: r.goal, Y: r.yardsticks * unit})
		}
	}

	figure := plot.New()
	figure.Title.Text, figure.X.Label.Text, figure.Y.Label.Text = name, "error at the end", "time"
	for _, curve := range []struct {
		name   string
		points plotter.XYs
		color  color.Color
	}{
		{"fastest peer, last value (estimate)", peers, color.RGBA{213, 94, 0, 255}},
		{"defaults, whole posterior", frontier(defaults), color.RGBA{0, 114, 178, 255}},
		{"best settings, last value", frontier(final), color.RGBA{0, 158, 115, 255}},
		{"Dormand–Prince, no uncertainty", frontier(classical), color.Gray{120}},
	} {
		line, marks, err := plotter.NewLinePoints(curve.points)
		check(err)
		line.Color, line.Width, marks.Color, marks.Shape = curve.color, vg.Points(1.5), curve.color, draw.CircleGlyph{}
		if figure.Add(line, marks); legend {
			figure.Legend.Add(curve.name, line, marks)
		}
	}
	figure.X.Min, figure.X.Max, figure.Legend.Left, figure.Legend.Padding = 1e-11, 0.1, true, vg.Points(2)
	figure.Y.Min, figure.Y.Max = math.Pow10(int(math.Floor(math.Log10(figure.Y.Min)))), math.Pow10(int(math.Ceil(math.Log10(figure.Y.Max))))
	figure.X.Scale, figure.X.Tick.Marker = plot.LogScale{}, decadeTicks(2, func(e float64) string { return fmt.Sprintf("%.0e", e) })
	figure.Y.Scale, figure.Y.Tick.Marker = plot.LogScale{}, decadeTicks(1, duration)
	return figure
}

func decadeTicks(apart int, label func(float64) string) plot.TickerFunc {
	return func(low, high float64) (ticks []plot.Tick) {
		for n := int(math.Round(math.Log10(low))); math.Pow10(n) <= high; n += apart {
			ticks = append(ticks, plot.Tick{Value: math.Pow10(n), Label: label(math.Pow10(n))})
		}
		return ticks
	}
}

// frontier returns the points that no other beats in both error and time.
func frontier(points plotter.XYs) (best plotter.XYs) {
	slices.SortFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
	for _, p := range points {
		if len(best) == 0 || p.Y < best[len(best)-1].Y {
			best = append(best, p)
		}
	}
	return best
}
