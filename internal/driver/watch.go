package driver

import (
	"cmp"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/smoother"
)

// A watch looks for the zeros of the events' functions on the interpolant of
// each step.
type watch struct {
	events      []Event
	trackers    []tracker
	interpolant *smoother.Interpolant
	span        smoother.Span
	y           []float64
	restarted   bool // since the last step

	// The scan in hand.
	index   int
	current tracker
	budget  int
	looks   int // how many intervals, one inside another, must look straight
	found   []Crossing
	after   []tracker // what the trackers will be if the step stands
	failure error
}

// A tracker is what is known of one event's function so far.
type tracker struct {
	last       sample  // the last that was not zero; its g is zero if there is none
	deadBand   float64 // values within it count as zero, just after the event's own action
	resolution float64 // the longest interval on which the function looked straight

	lastAction float64    // its time
	intervals  [3]float64 // between the latest actions, newest first
	chatter    int        // how many of those in a row were too short to mean anything
}

type sample struct{ t, g float64 }

func newWatch(c *Config, l *filter.Layout) watch {
	if len(c.Events) == 0 {
		return watch{}
	}
	w := watch{events: c.Events, interpolant: smoother.NewInterpolant(l), y: make([]float64, len(c.Y0))}
	w.span.Ends = make([]float64, 2*(l.Order+1)*l.Dim())
	w.trackers, w.after = slices.Repeat([]tracker{{lastAction: c.T0}}, len(c.Events)), make([]tracker, len(c.Events))
	return w
}

func (w *watch) resume(other *watch) {
	copy(w.trackers, other.trackers)
	w.restarted = other.restarted
}

// at returns the sample of the event in hand at t.
func (w *watch) at(t float64) sample {
	w.budget--
	w.interpolant.State(w.y, &w.span, 0, t)
	g := w.events[w.index].G(t, w.y)
	if math.IsNaN(g) || math.IsInf(g, 0) {
		w.failure, w.budget, g = fault.NotFinite("G of event %d gave %g at t=%g", w.index, g, t), 0, 0
	}
	return sample{t, g}
}

// samplesPerStep bounds the work on a function that never looks straight.
const samplesPerStep = 4000

// One straight look may be luck, the more so while nothing is known of the function.
const firstLooks, laterLooks = 4, 2

// scan returns the crossings on the step from prev to next, in order.
func (w *watch) scan(prev, next *filter.State) ([]Crossing, error) {
	w.interpolant.Join(&w.span, prev, next, prev.Mean(), next.Mean())
	w.found, w.failure = w.found[:0], nil
	for w.index = range w.events {
		w.current, w.budget = w.trackers[w.index], samplesPerStep
		a, h := w.at(prev.T), next.T-prev.T
		if w.restarted { // a jump over zero is not a crossing
			w.current.last = sample{}
			w.pass(a)
		}
		// From a zero the function may leave and return very soon.
		for fraction := 0x1p-44; w.current.last.g == 0 && fraction < 0.1; fraction *= 2 {
			a = w.at(prev.T + fraction*h)
			w.pass(a)
		}

		// Steps grow by a bounded factor, and so may the intervals, lest they alias.
		parts, looks := 1.0, firstLooks
		if w.current.resolution > 0 {
			parts, looks = min(math.Ceil(math.Abs(h)/(3*w.current.resolution)), samplesPerStep/8), laterLooks
		}
		w.looks, w.current.resolution = looks, 0
		for from, left := a.t, parts; left > 0; left-- {
			b := w.at(next.T - (next.T-from)*(left-1)/parts)
			w.search(a, b, 0)
			a = b
		}
		w.after[w.index] = w.current
	}
	slices.SortStableFunc(w.found, func(a, b Crossing) int { return cmp.Compare((a.T-b.T)/next.H, 0) })
	return w.found, w.failure
}

// commit says that the step last scanned stands.
func (w *watch) commit() {
	copy(w.trackers, w.after)
	w.restarted = false
}

// golden is where an interval is split, so that no regular wave hides there.
const golden = 0.4721359549995794

// search goes from a to b, halving the way until the function is so nearly
// straight that it cannot hide a pair of zeros.
func (w *watch) search(a, b sample, straight int) {
	middle := w.at(a.t + golden*(b.t-a.t))
	bend := math.Abs(middle.g - a.g - golden*(b.g-a.g))
	clearance := min(math.Abs(a.g), math.Abs(middle.g), math.Abs(b.g))
	if straight++; bend > 0.1*max(clearance, math.Abs(b.g-a.g)) {
		straight = 0
	}
	if straight < w.looks && w.budget > 0 && math.Abs(b.t-a.t) > 1e-9*math.Abs(w.span.H) && middle.t != a.t && middle.t != b.t {
		w.search(a, middle, straight)
		w.search(middle, b, straight)
		return
	}
	w.current.resolution = max(w.current.resolution, math.Abs(b.t-a.t), math.Abs(w.span.H)/samplesPerStep)
	w.pass(middle)
	w.pass(b)
}

// pass takes the next sample in order, and notes a crossing since the last.
func (w *watch) pass(s sample) {
	last := w.current.last
	if last.g == 0 {
		if math.Abs(s.g) > w.current.deadBand {
			w.current.last, w.current.deadBand = s, 0
		}
		return
	}
	if w.current.last = s; s.g != 0 && (s.g > 0) == (last.g > 0) {
		return
	}
	direction := 1
	if last.g > 0 {
		direction = -1
	}
	if wanted := w.events[w.index].Direction; wanted == 0 || wanted == direction {
		w.found = append(w.found, Crossing{Index: w.index, Direction: direction, T: w.root(last, s)})
	}
}

// root returns the first time at which the sign is no longer a's. It is regula
// falsi in its Illinois form, with a bisection at every fourth turn.
func (w *watch) root(a, b sample) float64 {
	for turn, side := 1, 0; b.g != 0 && w.failure == nil; turn++ {
		t := b.t - b.g*(b.t-a.t)/(b.g-a.g)
		if turn%4 == 0 || !((t-a.t)*(b.t-t) > 0) {
			t = a.t + (b.t-a.t)/2
		}
		if t == a.t || t == b.t || math.Abs(b.t-a.t) < 1e-17*math.Abs(w.span.H) {
			break
		}
		if s := w.at(t); s.g != 0 && (s.g > 0) == (a.g > 0) {
			if a = s; side < 0 {
				b.g /= 2
			}
			side = -1
		} else {
			if b = s; side > 0 {
				a.g /= 2
			}
			side = 1
		}
	}
	return b.t
}
