package chart

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/probode/probode/internal/fault"
)

// Field is a solution whose components are places along a line, as colour over
// time and space. The legend gives the scale.
type Field struct {
	Of         Source
	Components []int     // nil is all
	X          []float64 // the place of each of those, in order; nil is its position in the list
	StdDev     bool      // colour by the standard deviation, not the mean
}

// mostCells along either side are about as many as the eye tells apart.
const mostCells = 250

func (l Field) addTo(f *figure) error {
	cells, err := l.cells()
	if err != nil {
		return err
	}
	scale := moreland.SmoothBlueRed()
	heat := plotter.NewHeatMap(cells, scale.Palette(255))
	if !drawable(heat.Max - heat.Min) {
		return fault.Invalid("the field runs from %g to %g", heat.Min, heat.Max)
	}
	if heat.Min == heat.Max {
		heat.Max += max(1, math.Abs(heat.Max))
	}
	f.suggestLabels("t", "x")
	f.marks = append(f.marks, func() {
		f.Add(seamless{heat})
		f.X.Max += 0.16 * (f.X.Max - f.X.Min) // room for the legend
	})
	f.linearOnly = true
	const swatches = 9
	thumbnails := plotter.PaletteThumbnailers(scale.Palette(swatches))
	for i := swatches - 1; i >= 0; i-- {
		f.Legend.Add(fmt.Sprintf("%.3g", heat.Min+(heat.Max-heat.Min)*float64(i)/(swatches-1)), thumbnails[i])
	}
	return nil
}

func (l Field) cells() (*cells, error) {
	_, dim, err := gridOf(l.Of)
	if err != nil {
		return nil, err
	}
	if len(l.Components) == 0 {
		l.Components = upTo(dim)
	}
	if l.X != nil && (len(l.X) != len(l.Components) || !drawable(floats.Norm(l.X, 1))) {
		return nil, fault.Invalid("X must have a finite value for each of the %d components", len(l.Components))
	}
	c := &cells{}
	var chosen []int
	for _, k := range thinned(len(l.Components), mostCells) {
		place := float64(k)
		if l.X != nil {
			place = l.X[k]
		}
		chosen, c.x = append(chosen, l.Components[k]), append(c.x, place)
	}
	r, err := read(l.Of, chosen)
	if err != nil {
		return nil, err
	}
	c.t, c.columns, c.values = r.t, thinned(len(r.t), mostCells), r.mean
	if l.StdDev {
		c.values = r.stdDev
	}
	return c, nil
}

// thinned returns evenly spread indices below n, with both ends.
func thinned(n, most int) []int {
	indices := upTo(min(n, most))
	for i := 1; i < len(indices); i++ {
		indices[i] = i * (n - 1) / (len(indices) - 1)
	}
	return indices
}

// cells is a plotter.GridXYZ.
type cells struct {
	t, x    []float64
	columns []int
	values  [][]float64
}

func (c *cells) Dims() (columns, rows int) { return len(c.columns), len(c.x) }
func (c *cells) Z(column, row int) float64 { return c.values[row][c.columns[column]] }
func (c *cells) X(column int) float64      { return c.t[c.columns[column]] }
func (c *cells) Y(row int) float64         { return c.x[row] }

// seamless draws a heat map's cells a little too large, since the background
// would otherwise show between their smoothed edges.
type seamless struct{ *plotter.HeatMap }

func (s seamless) Plot(c draw.Canvas, p *plot.Plot) {
	c.Canvas = outlined{c.Canvas}
	s.HeatMap.Plot(c, p)
}

type outlined struct{ vg.Canvas }

func (o outlined) Fill(path vg.Path) {
	o.Canvas.Fill(path)
	o.SetLineWidth(1)
	o.Stroke(path)
}
