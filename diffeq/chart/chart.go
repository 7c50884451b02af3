package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/probode/probode/internal/fault"
)

// A Layer is one part of a picture. Later layers cover earlier ones.
type Layer interface{ addTo(*figure) error }

// Axes labels a picture and chooses its scales, wherever it stands in the list.
type Axes struct {
	Title, X, Y string
	LogX, LogY  bool
}

func (a Axes) addTo(f *figure) error { //nolint:unparam // the signature is Layer's
	f.Title.Text = a.Title
	for _, axis := range []struct {
		*plot.Axis
		label string
		log   bool
	}{{&f.X, a.X, a.LogX}, {&f.Y, a.Y, a.LogY}} {
		if axis.label != "" {
			axis.Label.Text = axis.label
		}
		if axis.log {
			makeLogarithmic(axis.Axis)
		}
	}
	return nil
}

// Save draws the layers and writes the picture to a file whose name ends in
// .png or .svg. To change the plot that it returns, pass it to [Write] afterwards.
func Save(file string, layers ...Layer) (*plot.Plot, error) {
	p, err := Plot(layers...)
	if err != nil {
		return nil, err
	}
	return p, Write(file, p)
}

// Plot draws the layers.
func Plot(layers ...Layer) (*plot.Plot, error) {
	f := &figure{Plot: plot.New()}
	f.Legend.Top, f.Legend.XOffs, f.Legend.Padding, f.Legend.TextStyle.Font.Size = true, -vg.Millimeter, 2, 11
	f.X.Tick.Marker, f.Y.Tick.Marker = plot.TickerFunc(roundTicks), plot.TickerFunc(roundTicks)
	f.Add(&plotter.Grid{Vertical: gridLine, Horizontal: gridLine})
	for i, layer := range layers {
		if layer == nil {
			return nil, fault.Invalid("layer %d is nil", i)
		}
		if err := layer.addTo(f); err != nil {
			return nil, fmt.Errorf("layer %d (%T): %w", i, layer, err)
		}
	}
	if f.linearOnly && (logarithmic(&f.X) || logarithmic(&f.Y)) {
		return nil, fault.Invalid("a Field cannot have a logarithmic axis")
	}
	for _, add := range f.marks {
		add()
	}
	settle(&f.X, 0)
	settle(&f.Y, min(0.5, 0.075*float64(f.legendRows)))
	return f.Plot, nil
}

// Write writes plots, one below another, to a file whose name ends in .png or .svg.
func Write(file string, plots ...*plot.Plot) error {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
	if format != "png" && format != "svg" {
		return fault.Invalid("the name %q must end in .png or .svg", file)
	}
	if len(plots) == 0 {
		return fault.Invalid("there are no plots to write")
	}
	column := make([][]*plot.Plot, len(plots))
	for i, p := range plots {
		if p == nil {
			return fault.Invalid("plot %d is nil", i)
		}
		column[i] = []*plot.Plot{p}
	}
	canvas, err := draw.NewFormattedCanvas(22*vg.Centimeter, vg.Length(5+8*len(plots))*vg.Centimeter, format)
	if err != nil {
		return err
	}
	const pad = 3 * vg.Millimeter
	tiles := draw.Tiles{Rows: len(plots), Cols: 1, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad, PadY: pad}
	for i, row := range plot.Align(column, tiles, draw.New(canvas)) {
		plots[i].Draw(row[0])
	}
	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil {
		return err
	}
	return os.WriteFile(file, picture.Bytes(), 0o666)
}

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
