package defect

import (
	"slices"
	"sync"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Track is the error estimate on the steps that were kept. Once the solve is
// over it is safe for concurrent use.
type Track struct {
	records      []record // by the state of the path that each step led to
	arena        linalg.Arena
	interpolants sync.Pool
}

// NewTrack returns an empty track for states of the given layout.
func NewTrack(l *filter.Layout) *Track {
	t := &Track{}
	t.interpolants.New = func() any { return smoother.NewInterpolant(l) }
	return t
}

// StepSize returns the number of float64 values that a kept step takes at least.
func StepSize(l *filter.Layout) int { return (2*(l.Order+1) + l.Degree*(1+pieceRows)) * l.Dim() }

// Bytes returns the memory that the track takes.
func (t *Track) Bytes() int { return t.arena.Bytes() }

// Reserve makes room for so many more states.
func (t *Track) Reserve(states int) { t.records = slices.Grow(t.records, states) }

// Keep stores the estimator's last step as the one that led to the given state.
func (t *Track) Keep(state int, e *Estimator) {
	t.Reserve(max(0, state+1-len(t.records)))
	t.records = t.records[:state+1]
	t.records[state] = e.current.movedTo(t.arena.Take(e.current.size()))
}

// KeepLast is Keep for the last step of all, whose storage it takes over.
func (t *Track) KeepLast(state int, e *Estimator) {
	t.records = append(append(t.records, make([]record, state-len(t.records))...), e.current)
}

// At takes the reported mean of the k-th derivative at a place, and writes its
// estimated error and the standard deviation that fits it.
func (t *Track) At(signed, stdDev, mean []float64, k int, at smoother.Place) {
	if at.State >= len(t.records) || len(t.records[at.State].pieces) == 0 { // the start, which is exact
		clear(signed)
		clear(stdDev)
		return
	}
	p := t.interpolants.Get().(*smoother.Interpolant)
	t.records[at.State].at(signed, stdDev, mean, p, k, at.T)
	t.interpolants.Put(p)
}
