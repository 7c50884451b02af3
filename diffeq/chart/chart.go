package chart

import (
	"bytes"
	"fmt"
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
