package smoother

import (
	"slices"

	"github.com/probode/probode/filter"
)

// Path is the part of a forward pass that is kept. A run of steps that is not
// kept leaves one conditional between the states on either side of it, so the
// posterior of the others is exact and the memory does not grow with the run
// (fixed-point smoothing; Krämer 2025).
type Path struct {
	states  []filter.State
	gaps    map[int][]Conditional // by the state at which each ends, then by group
	pending []Conditional
	smooth  bool
	walker  *walker

	means []float64 // the smoothed Nordsieck vectors, if they are known already

	leaps   []Leap
	workers int
}

// A Leap gives the sources of one state in terms of those of a later one, the hub.
type Leap struct {
	State int
	*Conditional
}

// SetLeaps lets so many goroutines share the backward pass for the covariances.
// The leaps are in order and have the same hub, which is the last one's State;
// that one needs no Conditional.
func (p *Path) SetLeaps(leaps []Leap, workers int) { p.leaps, p.workers = leaps, workers }

// PathOf returns the path that smooths over consecutive states.
func PathOf(states []filter.State) *Path { return &Path{states: states, smooth: true} }

// States returns the states that were kept.
func (p *Path) States() []filter.State { return p.states }

// NewPath returns an empty path for the given inference.
func NewPath(inference filter.Inference) *Path { return &Path{smooth: inference.Smooths()} }

// Len returns the number of states kept.
func (p *Path) Len() int { return len(p.states) }

// Reserve makes room for so many more states.
func (p *Path) Reserve(states int) {
	if len(p.states)+states > cap(p.states) {
		p.states = slices.Grow(p.states, max(states, len(p.states), 4))
	}
}

// SetMeans gives the finished path its smoothed Nordsieck vectors.
func (p *Path) SetMeans(means []float64) { p.means = means }

// Keep appends a state, and with it the step that led there unless that was
// skipped. The path takes over the state's storage.
func (p *Path) Keep(s *filter.State) {
	if p.pending != nil {
		if p.gaps == nil {
			p.gaps = map[int][]Conditional{}
		}
		p.gaps[len(p.states)], p.pending = p.pending, nil
	}
	p.Reserve(1)
	p.states = append(p.states, *s)
}

// Skip passes over the step that led to s.
func (p *Path) Skip(s *filter.State) {
	if len(p.states) == 0 {
		return
	}
	l := s.Layout()
	if p.walker == nil {
		p.walker = newWalker(l)
	}
	for group := range l.Groups {
		if group == len(p.pending) {
			p.pending = append(p.pending, newConditional(l))
		}
		p.walker.extend(&p.pending[group], s, group, p.smooth)
	}
}
