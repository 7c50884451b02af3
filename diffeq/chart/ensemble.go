package chart

import (
	"cmp"
	"math"

	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/internal/fault"
)

// Paths is the paths of an ensemble against time. One that failed ends there. An
// ensemble is a [Source] too, so [Band] draws its mean and spread.
type Paths struct {
	Of         *ensemble.Ensemble
	Components []int    // nil is the first seven
	Names      []string // of those components, for the legend
	Count      int      // the most to draw, spread evenly over the ensemble; 50 by default
}

func (l Paths) addTo(f *figure) error {
	r, err := read(l.Of, l.Components)
	if err != nil {
		return err
	}
	all := l.Of.Paths()
	if len(all) == 0 || l.Count < 0 {
		return fault.Invalid("Count is %d, and the ensemble kept %d paths", l.Count, len(all))
	}
	curves := make([][][]float64, len(r.components))
	for _, index := range thinned(len(all), cmp.Or(l.Count, 50)) {
		values := make([][]float64, len(r.components))
		for _, t := range r.t {
			p, err := all[index].At(t)
			for k, i := range r.components {
				value := math.NaN()
				if err == nil {
					value = p.Mean[i]
				}
				values[k] = append(values[k], value)
			}
		}
		for k := range curves {
			curves[k] = append(curves[k], values[k])
		}
	}
	f.suggestLabels("t", "")
	for k := range curves {
		f.legend(r.name(l.Names, k), f.bundle(r.t, curves[k], f.nextColour()))
	}
	return nil
}
