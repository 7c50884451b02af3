package chart

import (
	"fmt"
	"iter"
	"math"
	"reflect"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
)

// A Source is a solution with error bars, such as a *diffeq.Solution.
type Source interface {
	Points() iter.Seq[diffeq.Point]

	// At fills in between the points. Where it fails, they are joined straight.
	At(t float64) (diffeq.Point, error)
}

const (
	smoothCurve = 800 // points
	mostCurves  = 7   // drawn when the caller chooses none

	instant = 1e-6 // the share of a step after which to look for a jump
)

// A trace is some components of a Source, read closely enough to look smooth.
type trace struct {
	t            []float64
	components   []int
	mean, stdDev [][]float64 // a row for each of the components
}

func gridOf(source Source) (times []float64, dim int, err error) {
	if value := reflect.ValueOf(source); source == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, 0, fault.Invalid("Of is nil")
	}
	for p := range source.Points() {
		times, dim = append(times, p.T), len(p.Mean)
	}
	if len(times) == 0 {
		return nil, 0, fault.Invalid("the solution has no points")
	}
	return times, dim, nil
}

// read traces the given components, or the first few if there are none.
func read(source Source, components []int) (*trace, error) {
	grid, dim, err := gridOf(source)
	if err != nil {
		return nil, err
	}
	if len(components) == 0 {
		components = upTo(min(dim, mostCurves))
	}
	for _, i := range components {
		if i < 0 || i >= dim {
			return nil, fault.Invalid("there is no component %d among %d", i, dim)
		}
	}
	r := &trace{components: components, mean: make([][]float64, len(components)), stdDev: make([][]float64, len(components))}
	pieces := 1 + smoothCurve/len(grid)
	for p := range source.Points() {
		if len(r.t) > 0 {
			from := r.t[len(r.t)-1]
			if after, err := source.At(from + instant*(p.T-from)); err == nil && r.jumpsTo(after, p) {
				r.add(after)
			}
			for k := 1; k < pieces; k++ {
				if between, err := source.At(from + (p.T-from)*float64(k)/float64(pieces)); err == nil {
					r.add(between)
				}
			}
		}
		r.add(p)
	}
	return r, nil
}

// jumpsTo reports whether the mean moves in an instant by a fair share of what it
// does in the whole step. A Source gives the state before a jump, so the peak
// after a dose would otherwise be cut off.
func (r *trace) jumpsTo(after, end diffeq.Point) bool {
	for k, i := range r.components {
		before := r.mean[k][len(r.t)-1]
		if math.Abs(after.Mean[i]-before) > math.Abs(end.Mean[i]-before)/10 {
			return true
		}
	}
	return false
}

func (r *trace) add(p diffeq.Point) {
	r.t = append(r.t, p.T)
	for k, i := range r.components {
		r.mean[k], r.stdDev[k] = append(r.mean[k], p.Mean[i]), append(r.stdDev[k], p.StdDev[i])
	}
}

// name returns the legend's entry for the k-th of the components.
func (r *trace) name(names []string, k int) string {
	if k < len(names) {
		return names[k]
	}
	return componentName(r.components[k])
}

func componentName(i int) string { return fmt.Sprintf("y[%d]", i) }

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
