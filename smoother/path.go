package smoother

import (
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
	gaps    map[int][]conditional // by the state at which each ends, then by group
	pending []conditional
	smooth  bool
	walker  *walker

	means []float64 // the smoothed Nordsieck vectors, if they are known already
}

// PathOf returns the path that smooths over consecutive states.
func PathOf(states []filter.State) *Path { return &Path{states: states, smooth: true} }

// States returns the states that were kept.
func (p *Path) States() []filter.State { return p.states }

// NewPath returns an empty path for the given inference.
func NewPath(inference filter.Inference) *Path { return &Path{smooth: inference.Smooths()} }

// Len returns the number of states kept.
func (p *Path) Len() int { return len(p.states) }

// Keep appends a state, and with it the step that led there unless that was
// skipped. The path takes over the state's storage.
func (p *Path) Keep(s *filter.State) {
	if p.pending != nil {
		if p.gaps == nil {
			p.gaps = map[int][]conditional{}
		}
		p.gaps[len(p.states)], p.pending = p.pending, nil
	}
	if len(p.states) == cap(p.states) {
		p.states = slices.Grow(p.states, max(4, len(p.states)))
	}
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
func (m *Means) Smooth(dst []float64, states []filter.State) { m.smooth(dst, states, nil) }

func (m *Means) smooth(dst []float64, states []filter.State, gaps map[int][]conditional) {
	l, size := m.walker.layout, len(states[0].Mean())
	for n := range states {
		copy(dst[n*size:], states[n].Mean())
	}
	sources := linalg.View(m.known.Data[l.Block*l.Copies:], l.Rank(), l.Copies)
	for group := range l.Groups {
		clear(sources.Data)
		for n := len(states) - 1; n > 0; n-- {
			if gap := gaps[n]; gap != nil {
				copy(m.previous.Data, gap[group].shift.Data)
				linalg.MulAdd(&m.previous, &gap[group].gain, &sources)
			} else {
				copy(m.known.Data, states[n].Innovation(group))
				m.walker.back(&m.previous, &states[n], group, &m.known, nil)
			}
			copy(sources.Data, m.previous.Data)
			states[n-1].Spread(dst[(n-1)*size:][:size], group, &sources, m.previous.Data)
		}
	}
}
