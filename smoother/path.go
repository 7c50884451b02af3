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
	gaps    map[int]*conditional // by the state at which each ends
	pending *conditional
	smooth  bool
	walker  *walker
}

// NewPath returns an empty path for the given inference.
func NewPath(inference filter.Inference) *Path { return &Path{smooth: inference.Smooths()} }

// Len returns the number of states kept.
func (p *Path) Len() int { return len(p.states) }

// Keep appends a state, and with it the step that led there unless that was
// skipped. The path takes over the state's storage.
func (p *Path) Keep(s *filter.State) {
	if p.pending != nil {
		if p.gaps == nil {
			p.gaps = map[int]*conditional{}
		}
		p.gaps[len(p.states)], p.pending = p.pending, nil
	}
	if len(p.states) == cap(p.states) {
		p.states = slices.Grow(p.states, max(64, len(p.states)))
	}
	p.states = append(p.states, *s)
}

// Skip passes over the step that led to s.
func (p *Path) Skip(s *filter.State) {
	if len(p.states) == 0 {
		return
	}
	if p.walker == nil {
		p.walker = newWalker(s.Layout())
	}
	if p.pending == nil {
		p.pending = newConditional(s.Layout())
	}
	p.walker.extend(p.pending, s, p.smooth)
}

// Means smooths the means of runs of states, at a cost for each state that is
// only quadratic in the size of the factor.
type Means struct {
	walker          *walker
	known, previous linalg.Matrix
}

// NewMeans returns the workspace for states of the given layout.
func NewMeans(l filter.Layout) *Means {
	return &Means{newWalker(l), columns(l, l.Rows()), columns(l, l.Rank())}
}

// columns returns a zero matrix with a column for each copy.
func columns(l filter.Layout, rows int) linalg.Matrix {
	return linalg.View(make([]float64, rows*l.Copies), rows, l.Copies)
}

// Smooth writes the Nordsieck vectors of consecutive states, given all the
// information up to the last, one after another to dst.
func (m *Means) Smooth(dst []float64, states []filter.State) { m.smooth(dst, states, nil) }

func (m *Means) smooth(dst []float64, states []filter.State, gaps map[int]*conditional) {
	l := m.walker.layout
	size := len(m.known.Data)
	sources := linalg.View(m.known.Data[l.Dim():], l.Rank(), l.Copies)
	clear(sources.Data)
	for n := len(states) - 1; ; n-- {
		s, mean := &states[n], dst[n*size:][:size]
		copy(mean, s.Mean().Data)
		s.Spread(mean, &sources, m.previous.Data)
		if n == 0 {
			return
		}
		if gap := gaps[n]; gap != nil {
			copy(m.previous.Data, gap.shift.Data)
			linalg.MulAdd(&m.previous, &gap.gain, &sources)
		} else {
			copy(m.known.Data, s.Innovation().Data)
			m.walker.back(&m.previous, s, &m.known, nil)
		}
		copy(sources.Data, m.previous.Data)
	}
}
