package smoother

import (
	"context"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// Means smooths the means of runs of states, at a cost for each state that is
// only quadratic in the size of the factor.
type Means struct {
	walker *walker

	// The values of (ν, ξ) in a state and in the one before, and the ξ of each.
	known, sources    [2]linalg.Matrix
	scratch, gathered []float64
}

// NewMeans returns the workspace for states of the given layout.
func NewMeans(l *filter.Layout) *Means {
	m := &Means{walker: newWalker(l), scratch: make([]float64, l.Rank()*l.Rows())}
	for i := range m.known {
		m.known[i] = columns(l, l.Sources())
		m.sources[i] = m.known[i].Slice(l.Block, 0, l.Rank(), l.Copies)
	}
	return m
}

// Smooth writes the Nordsieck vectors of consecutive states, given all the
// information up to the last, one after another for as many as dst holds.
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
	size, last := len(states[0].Mean()), len(states)-1
	wanted := min(len(dst)/size, len(states))
	group, groups := 0, m.walker.layout.Groups
	for n := 0; n < wanted && groups > 1; n++ {
		copy(dst[n*size:], states[n].Mean())
	}
	for lanes := linalg.LanesFor(groups); lanes > 1 && gaps == nil && group+int(lanes) <= groups; group += int(lanes) {
		m.smoothLanes(dst[:wanted*size], states, lanes, group)
	}
	for ; group < groups; group++ {
		clear(m.sources[last%2].Data)
		copy(m.sources[last%2].Data, given)
		for n := last; n >= 0; n-- {
			s, known, sources, previous := &states[n], &m.known[n%2], &m.sources[n%2], &m.sources[1-n%2]
			if n < wanted && groups == 1 { // while it is in the cache
				copy(dst[n*size:], s.Mean())
			}
			if n < wanted && (n < last || given != nil) {
				s.Spread(dst[n*size:][:size], group, sources, m.scratch)
			}
			if gap := gaps[n]; gap != nil {
				copy(previous.Data, gap[group].Shift.Data)
				linalg.MulAdd(previous, &gap[group].Gain, sources)
			} else if n > 0 || given != nil {
				copy(known.Data, s.Innovation(group))
				m.walker.back(previous, s, group, known, nil)
			}
		}
	}
	copy(given, m.sources[1].Data)
}

// smoothLanes adds to dst the corrections of several groups, from the given one on.
func (m *Means) smoothLanes(dst []float64, states []filter.State, lanes linalg.Lanes, group int) {
	l, n, size := m.walker.layout, int(lanes), len(states[0].Mean())
	var known, rest, scaled [(prior.MaxOrder + 3) * linalg.MostLanes]float64
	x, y := linalg.Matrix{Data: known[:], Rows: 1, Cols: l.Sources()}, linalg.Matrix{Data: rest[:], Rows: 1, Cols: l.Rest()}
	sources := linalg.Matrix{Data: scaled[:l.Rank()*n], Rows: l.Rank(), Cols: 1, Stride: n}
	for k := len(states) - 1; k >= 0; k-- {
		filtered, link := states[k].InLanes(lanes, group, &m.gathered)
		if k*size < len(dst) {
			columns := l.Columns(dst[k*size:], group)
			linalg.ScaleTo(sources.Data, states[k].Unit, known[n:])
			lanes.MulAdd(&columns, &filtered, &sources)
		}
		copy(known[:n], states[k].Innovation(group)[:n])
		clear(rest[:l.Rest()*n])
		lanes.Undo(&link, &x, &y)
		copy(known[n:l.Sources()*n], rest[n:])
	}
}
