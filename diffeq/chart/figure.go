package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// A figure is a plot being drawn. Its marks wait until the scales are known.
type figure struct {
	*plot.Plot
	marks               []func()
	colours, legendRows int
	linearOnly          bool
}

var gridLine = draw.LineStyle{Color: color.Gray{Y: 232}, Width: 0.5}

// colours is the palette of Okabe and Ito, which suits colour-blind readers.
var colours = []color.NRGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{230, 159, 0, 255}, {86, 180, 233, 255}, {60, 60, 60, 255},
}

func (f *figure) nextColour() color.NRGBA {
	f.colours++
	return colours[(f.colours-1)%len(colours)]
}

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

func (f *figure) legend(name string, thumbnails ...plot.Thumbnailer) {
	if name != "" {
		f.Legend.Add(name, thumbnails...)
		f.legendRows++
	}
}

// suggestLabels labels the axes that have no label yet.
func (f *figure) suggestLabels(x, y string) {
	if f.X.Label.Text == "" {
		f.X.Label.Text = x
	}
	if f.Y.Label.Text == "" {
		f.Y.Label.Text = y
	}
}

// runs splits a curve into the stretches that the axes can show.
func (f *figure) runs(x, y []float64) []plotter.XYs {
	var runs []plotter.XYs
	broken := true
	for i := range x {
		if !shows(&f.X, x[i]) || !shows(&f.Y, y[i]) {
			broken = true
			continue
		}
		if broken {
			runs, broken = append(runs, nil), false
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], plotter.XY{X: x[i], Y: y[i]})
	}
	return runs
}

func (f *figure) line(x, y []float64, style draw.LineStyle) plot.Thumbnailer {
	f.marks = append(f.marks, func() {
		for _, run := range f.runs(x, y) {
			f.Add(&plotter.Line{XYs: run, LineStyle: style})
		}
	})
	return &plotter.Line{LineStyle: style}
}

func (f *figure) band(x, lower, upper []float64, fill color.Color) plot.Thumbnailer {
	f.marks = append(f.marks, func() {
		var outline, back plotter.XYs
		for i := range x {
			if shows(&f.X, x[i]) && shows(&f.Y, lower[i]) && shows(&f.Y, upper[i]) {
				outline, back = append(outline, plotter.XY{X: x[i], Y: upper[i]}), append(back, plotter.XY{X: x[i], Y: lower[i]})
			}
		}
		for i := len(back) - 1; i >= 0; i-- {
			outline = append(outline, back[i])
		}
		if len(outline) > 0 {
			f.Add(&plotter.Polygon{XYs: []plotter.XYs{outline}, Color: fill, LineStyle: noOutline})
		}
	})
	return &plotter.Polygon{Color: fill, LineStyle: noOutline}
}

var noOutline = draw.LineStyle{Color: color.Transparent}

func solid(c color.Color) draw.LineStyle { return draw.LineStyle{Color: c, Width: 1.2} }
