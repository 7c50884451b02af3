package smoother

import (
	"context"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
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

// Means smooths the means of runs of states, at a cost for each state that is
// only quadratic in the size of the factor.
type Means struct {
	walker          *walker
	known, previous linalg.Matrix
}

// NewMeans returns the workspace for states of the given layout.
func NewMeans(l *filter.Layout) *Means {
	return &Means{newWalker(l), columns(l, l.Sources()), columns(l, l.Rank())}
}

// Smooth writes the Nordsieck vectors of consecutive states, given all the
// information up to the last, one after another to dst.
func (m *Means) Smooth(dst []float64, states []filter.State) { m.smooth(dst, states, nil, nil) }

// Resume is Smooth for a run of states of the dense layout that later ones
// follow. sources holds the mean of the last state's sources, and is left with
// that of the state before the first.
func (m *Means) Resume(ctx context.Context, dst []float64, states []filter.State, sources []float64) error {
	for to := len(states); to > 0 && ctx.Err() == nil; to -= betweenChecks {
		from := max(0, to-betweenChecks)
		m.smooth(dst[from*len(states[0].Mean()):], states[from:to], nil, sources)
	}
	return ctx.Err()
}

// betweenChecks is the number of states in a pass between two looks at the context.
const betweenChecks = 32

func (m *Means) smooth(dst []float64, states []filter.State, gaps map[int][]Conditional, given []float64) {
	l, size := m.walker.layout, len(states[0].Mean())
	sources := linalg.View(m.known.Data[l.Block*l.Copies:], l.Rank(), l.Copies)
	for group := range l.Groups {
		clear(sources.Data)
		copy(sources.Data, given)
		for n := len(states) - 1; n >= 0; n-- {
			if group == 0 {
				copy(dst[n*size:], states[n].Mean())
			}
			if n < len(states)-1 || given != nil {
				states[n].Spread(dst[n*size:][:size], group, &sources, m.previous.Data)
			}
			if gap := gaps[n]; gap != nil {
				copy(m.previous.Data, gap[group].Shift.Data)
				linalg.MulAdd(&m.previous, &gap[group].Gain, &sources)
			} else if n > 0 || given != nil {
				copy(m.known.Data, states[n].Innovation(group))
				m.walker.back(&m.previous, &states[n], group, &m.known, nil)
			}
			copy(sources.Data, m.previous.Data)
		}
	}
	copy(given, sources.Data)
}
