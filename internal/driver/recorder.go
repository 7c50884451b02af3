package driver

import (
	"context"
	"time"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// A recorder takes the filter's steps and decides what remains of them.
//
// The error estimate needs smoothed means, and must not wait for the end of the
// solve, whose steps may not be kept. So steps gather in a window. When that is
// full it is smoothed, and all but its newest steps, which have seen too little
// of their future, pass through the estimator to the path.
type recorder struct {
	filter    *filter.Filter
	layout    filter.Layout
	path      *smoother.Path
	estimator *defect.Estimator // nil for a raw posterior
	saveAt    []float64         // those not yet passed
	keepAll   bool

	window      []filter.State // the first has already been passed on
	firstIsKept bool
	lag         int
	means       *smoother.Means
	smoothed    []float64

	arena linalg.Arena
	spare []filter.State
}

// windowSize returns how many states a window holds, and how many steps of
// them stay behind when it is emptied.
func windowSize(l filter.Layout, raw bool) (states, lag int) {
	if raw {
		return max(3, min(16, (1<<11)/l.Size())), 1
	}
	states = max(8, min(256, (1<<21)/l.Size()))
	return states, min(16, states/2)
}

func newRecorder(f *filter.Filter, c *Config) *recorder {
	r := &recorder{filter: f, layout: c.Layout(), path: smoother.NewPath(c.Inference), saveAt: c.SaveAt, keepAll: len(c.SaveAt) == 0}
	states, lag := windowSize(r.layout, c.Raw)
	r.window, r.lag = make([]filter.State, 0, states), lag
	r.window = append(r.window, r.blank())
	return r
}

// estimate turns on the error estimate, once the first state is in place.
func (r *recorder) estimate(m filter.Model) {
	r.estimator, r.means = defect.NewEstimator(m, r.newest()), smoother.NewMeans(r.layout)
}

func (r *recorder) newest() *filter.State { return &r.window[len(r.window)-1] }

// blank returns storage for a state.
func (r *recorder) blank() filter.State {
	if last := len(r.spare) - 1; last >= 0 {
		s := r.spare[last]
		r.spare = r.spare[:last]
		return s
	}
	return r.filter.NewState(r.arena.Take(r.layout.Size()))
}

func (r *recorder) bytes() int {
	if r.estimator == nil {
		return r.arena.Bytes()
	}
	return r.arena.Bytes() + r.estimator.Track().Bytes()
}

// add takes over the state that a step has led to.
func (r *recorder) add(ctx context.Context, s *filter.State) error {
	r.window = append(r.window, *s)
	if len(r.window) < cap(r.window) {
		return nil
	}
	return r.pass(ctx, len(r.window)-1-r.lag, false)
}

// finish empties the window and keeps the last step, whatever else is kept.
func (r *recorder) finish(ctx context.Context) error {
	err := r.pass(ctx, len(r.window)-1, true)
	if r.path.Len() == 0 {
		r.path.Keep(r.newest())
	}
	return err
}

// grace is how long the error estimate may go on after a cancellation.
const grace = 2 * time.Millisecond

// pass moves the oldest steps out of the window. If the estimator fails it
// moves them all the same, so that nothing is lost.
func (r *recorder) pass(ctx context.Context, steps int, keepLast bool) (failure error) {
	size, mean := r.layout.Rows()*r.layout.Copies, r.newest().Mean()
	if r.estimator != nil {
		if len(r.smoothed) < size*len(r.window) {
			r.smoothed = make([]float64, size*len(r.window))
		}
		r.means.Smooth(r.smoothed, r.window)
	}
	var deadline time.Time
	for n := range steps {
		prev, next := &r.window[n], &r.window[n+1]
		keep := r.saves(next) || r.keepAll || (keepLast && n == steps-1)
		r.route(prev, next, keep)
		if r.estimator == nil {
			continue
		}
		if ctx.Err() != nil {
			if deadline.IsZero() {
				deadline = time.Now().Add(grace)
			} else if time.Now().After(deadline) {
				r.estimator.Blind()
			}
		}
		left, right := linalg.View(r.smoothed[n*size:], mean.Rows, mean.Cols), linalg.View(r.smoothed[(n+1)*size:], mean.Rows, mean.Cols)
		if err := r.estimator.Step(prev, next, &left, &right, keep); err != nil {
			failure = err
		}
	}
	r.window = r.window[:copy(r.window, r.window[steps:])]
	return failure
}

// saves reports whether the step to s passes a time that is to be saved.
func (r *recorder) saves(s *filter.State) (saves bool) {
	for len(r.saveAt) > 0 && (r.saveAt[0] == s.T || (r.saveAt[0] < s.T) == (s.H > 0)) {
		r.saveAt, saves = r.saveAt[1:], true
	}
	return saves
}

// route gives a step to the path, or skips it and recycles its first state.
func (r *recorder) route(prev, next *filter.State, keep bool) {
	if keep {
		if !r.firstIsKept {
			r.path.Keep(prev)
		}
		r.path.Keep(next)
	} else {
		r.path.Skip(next)
		if !r.firstIsKept {
			r.spare = append(r.spare, *prev)
		}
	}
	r.firstIsKept = keep
}
