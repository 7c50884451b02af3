package chart

import (
	"cmp"
	"image/color"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
)

// Visible is the Magnify that chooses a round factor at which the uncertainty is
// easy to see.
const Visible = -1

// Band is the mean against time, within a band of two standard deviations.
type Band struct {
	Of         Source
	Components []int    // nil is the first seven
	Names      []string // of those components, for the legend; "" leaves one out

	// Magnify multiplies the band's width, and the legend says so. It may be [Visible].
	Magnify float64
}

func (b Band) addTo(f *figure) error {
	r, err := read(b.Of, b.Components)
	if err != nil {
		return err
	}
	factor, err := r.magnification(b.Magnify)
	if err != nil {
		return err
	}
	f.suggestLabels("t", "")
	for k := range r.components {
		f.legend(r.name(b.Names, k), f.meanInBand(r, k, factor, f.nextColour())...)
	}
	if factor != 1 {
		f.legend("±2 standard deviations, magnified "+label(factor)+" times", &plotter.Polygon{Color: color.Gray{Y: 210}, LineStyle: noOutline})
	}
	return nil
}

func (f *figure) meanInBand(r *trace, k int, factor float64, colour color.NRGBA) []plot.Thumbnailer {
	lower := floats.AddScaledTo(make([]float64, len(r.t)), r.mean[k], -2*factor, r.stdDev[k])
	upper := floats.AddScaledTo(make([]float64, len(r.t)), r.mean[k], 2*factor, r.stdDev[k])
	return []plot.Thumbnailer{f.band(r.t, lower, upper, faded(colour, 0.25)), f.line(r.t, r.mean[k], solid(colour))}
}

// magnification returns the factor that a layer's Magnify stands for.
func (r *trace) magnification(asked float64) (float64, error) {
	if asked != Visible {
		if !(asked >= 0) || math.IsInf(asked, 0) {
			return 0, fault.Invalid("Magnify is %g: it must be positive, or Visible", asked)
		}
		return cmp.Or(asked, 1), nil
	}
	lowest, highest, widest := math.Inf(1), math.Inf(-1), 0.0
	for k, mean := range r.mean {
		lowest, highest, widest = min(lowest, floats.Min(mean)), max(highest, floats.Max(mean)), max(widest, floats.Max(r.stdDev[k]))
	}
	ratio := (highest - lowest) / (12 * widest)
	if !(ratio > 1) || math.IsInf(ratio, 0) {
		return 1, nil
	}
	return roundBelow(ratio), nil
}

// StdDev is the standard deviation against time, on a logarithmic axis.
type StdDev struct {
	Of         Source
	Components []int    // nil is the first seven
	Names      []string // of those components, for the legend
}

func (s StdDev) addTo(f *figure) error {
	r, err := read(s.Of, s.Components)
	if err != nil {
		return err
	}
	makeLogarithmic(&f.Y)
	f.suggestLabels("t", "standard deviation")
	for k, deviation := range r.stdDev {
		f.legend(r.name(s.Names, k), f.line(r.t, deviation, solid(f.nextColour())))
	}
	return nil
}

// Samples is random paths of the posterior.
type Samples struct {
	Of         *diffeq.Solution
	Components []int    // nil is the first seven
	Names      []string // of those components, for the legend
	Count      int      // 20 by default
	Seed       uint64   // chooses the paths

	// Magnify multiplies each path's distance from the mean, and the legend says
	// so. It may be [Visible].
	Magnify float64
}

func (s Samples) addTo(f *figure) error {
	r, err := read(s.Of, s.Components)
	if err != nil {
		return err
	}
	factor, err := r.magnification(s.Magnify)
	if err != nil {
		return err
	}
	if s.Count < 0 {
		return fault.Invalid("Count is %d", s.Count)
	}
	paths, src := make([][][]float64, len(r.components)), rand.NewPCG(s.Seed, 0)
	for range cmp.Or(s.Count, 20) {
		sample, err := s.Of.Sample(r.t, src)
		if err != nil {
			return err
		}
		for k, i := range r.components {
			path := mat.Col(nil, i, sample)
			floats.Sub(path, r.mean[k])
			paths[k] = append(paths[k], floats.AddScaledTo(path, r.mean[k], factor, path))
		}
	}
	f.suggestLabels("t", "")
	for k := range r.components {
		f.legend(r.name(s.Names, k), f.bundle(r.t, paths[k], f.nextColour()))
	}
	if factor != 1 {
		f.legend("distance from the mean magnified " + label(factor) + " times")
	}
	return nil
}

// bundle draws many paths in one colour, thinly enough to see through.
func (f *figure) bundle(t []float64, paths [][]float64, colour color.NRGBA) plot.Thumbnailer {
	style := draw.LineStyle{Color: faded(colour, max(0.15, 1/math.Sqrt(1+float64(len(paths))/5))), Width: 0.6}
	for _, path := range paths {
		f.line(t, path, style)
	}
	return &plotter.Line{LineStyle: solid(colour)}
}

// Phase is the mean of one component against that of another.
type Phase struct {
	Of   Source
	X, Y int    // the components; 0 and 1 if both are zero
	Name string // for the legend
}

func (p Phase) addTo(f *figure) error {
	if p.X == 0 && p.Y == 0 {
		p.Y = 1
	}
	r, err := read(p.Of, []int{p.X, p.Y})
	if err != nil {
		return err
	}
	f.suggestLabels(componentName(p.X), componentName(p.Y))
	f.legend(p.Name, f.line(r.mean[0], r.mean[1], solid(f.nextColour())))
	return nil
}
