package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/probode/probode/internal/fault"
)

// Line is a curve through the given points.
type Line struct {
	X, Y []float64
	Name string // for the legend

	// Reference draws it dashed and black, as suits a true solution or a limit.
	Reference bool
}

func (l Line) addTo(f *figure) error {
	if len(l.X) != len(l.Y) {
		return fault.Invalid("X has %d values and Y has %d", len(l.X), len(l.Y))
	}
	style := draw.LineStyle{Color: color.Black, Width: 1, Dashes: []vg.Length{4, 3}}
	if !l.Reference {
		style = solid(f.nextColour())
	}
	f.legend(l.Name, f.line(l.X, l.Y, style))
	return nil
}

// Dots marks the given points, such as data or a Poincaré section. The more
// there are, the smaller they are drawn.
type Dots struct {
	X, Y []float64
	Name string // for the legend
}

func (d Dots) addTo(f *figure) error {
	if len(d.X) != len(d.Y) {
		return fault.Invalid("X has %d values and Y has %d", len(d.X), len(d.Y))
	}
	f.legend(d.Name, f.dots(d.X, d.Y, f.nextColour()))
	return nil
}

func (f *figure) dots(x, y []float64, c color.Color) *plotter.Scatter {
	style := draw.GlyphStyle{Color: c, Shape: draw.CircleGlyph{}, Radius: vg.Length(max(0.7, 2.5-float64(len(x))/200))}
	f.marks = append(f.marks, func() {
		if points := slices.Concat(f.runs(x, y)...); len(points) > 0 {
			f.Add(&plotter.Scatter{XYs: points, GlyphStyle: style})
		}
	})
	thumbnail := &plotter.Scatter{GlyphStyle: style}
	thumbnail.Radius = 2.5
	return thumbnail
}
