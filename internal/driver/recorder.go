package driver

import (
	"context"
	"math"
	"slices"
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
	path      *smoother.Path    // nil if nothing is kept
	estimator *defect.Estimator // nil for a raw posterior
	track     *defect.Track
	saveAt    []float64 // those not yet passed
	keepAll   bool
	hasEvents bool
	asked     []float64 // scratch

	window      []filter.State // the first has already been passed on
	firstIsKept bool
	full, lag   int
	means       *smoother.Means
	smoothed    []float64

	arena linalg.Arena
	spare []filter.State
}

// windowSize returns how many states a window holds, and how many steps of
// them stay behind when it is emptied.
func (c *Config) windowSize(l *filter.Layout) (states, lag int) {
	if c.Raw {
		return 2, 0
	}
	// A window should fit the cache, but a short lag is worth more than that.
	states = min(max(12, (1<<19)/l.Size()), 512, (1<<23)/l.Size(), int(c.MaxMemory/32)/l.Size())
	states = max(states, 2)
	return states, min(12, (states-1)/3)
}

// longestPart returns the Longest of the error estimate. A fixed grid is the
// user's word on what resolves f.
func (c *Config) longestPart() float64 {
	const fewestParts = 50
	if c.Grid.Steps > 0 {
		return 0
	}
	longest := math.Abs(c.T1-c.T0) / fewestParts
	if c.Lessons != nil && c.Lessons.reviews > 0 { // where there was one pulse, look harder
		return longest / 8
	}
	return longest
}

func newRecorder(f *filter.Filter, c *Config, m *filter.Model) *recorder {
	r := &recorder{filter: f, saveAt: c.SaveAt, keepAll: len(c.SaveAt) == 0 && !c.KeepNothing, hasEvents: len(c.Events) > 0}
	r.full, r.lag = c.windowSize(f.Layout())
	r.window = append(make([]filter.State, 0, min(r.full, 64)), r.blank())
	if !c.KeepNothing {
		r.path = smoother.NewPath(c.Inference)
	}
	if !c.Raw {
		r.estimator, r.means, r.track = defect.NewEstimator(m, f.Layout(), c.Y0), smoother.NewMeans(f.Layout()), defect.NewTrack(f.Layout())
		r.estimator.Longest = c.longestPart()
	}
	return r
}

func (r *recorder) newest() *filter.State { return &r.window[len(r.window)-1] }

// blank returns storage for a state.
func (r *recorder) blank() filter.State {
	if last := len(r.spare) - 1; last >= 0 {
		s := r.spare[last]
		r.spare = r.spare[:last]
		return s
	}
	return r.filter.NewState(r.arena.Take(r.filter.Layout().Size()))
}

func (r *recorder) bytes() int {
	if r.track == nil {
		return r.arena.Bytes()
	}
	return r.arena.Bytes() + r.track.Bytes()
}

// add takes over a state, and leaves storage for another in its place.
func (r *recorder) add(ctx context.Context, s *filter.State) (err error) {
	switch prev := r.newest(); {
	case r.estimator != nil:
		r.window = append(r.window, *s)
	case r.route(prev, s): // nothing waits
		*prev, *s = *s, *prev
		return nil
	default:
		*prev = *s
	}
	if len(r.window) == r.full {
		err = r.pass(ctx, len(r.window)-1-r.lag)
	}
	*s = r.blank()
	return err
}

// settle empties the window, after which f is not asked about the past again.
func (r *recorder) settle(ctx context.Context) error { return r.pass(ctx, len(r.window)-1) }

// finish settles, and keeps the last state whatever else is kept.
func (r *recorder) finish(ctx context.Context) error {
	err := r.settle(ctx)
	if r.keepAll && len(r.smoothed) == r.path.Len()*len(r.newest().Mean()) && r.firstIsKept { // one window held them all
		r.path.SetMeans(r.smoothed)
	}
	if !r.firstIsKept {
		r.path.Keep(r.newest())
		if r.track != nil {
			r.track.KeepLast(r.path.Len()-1, r.estimator)
		}
	}
	return err
}

// grace is how long the error estimate may go on after a cancellation.
const grace = 2 * time.Millisecond

// pass moves the oldest steps out of the window. If the estimator fails it
// moves them all the same, so that nothing is lost.
func (r *recorder) pass(ctx context.Context, steps int) (failure error) {
	if steps == 0 {
		return nil
	}
	size := len(r.newest().Mean())
	r.smoothed = slices.Grow(r.smoothed[:0], size*(steps+1))[:size*(steps+1)]
	r.means.Smooth(r.smoothed, r.window)
	if r.keepAll {
		r.path.Reserve(steps + 1)
		r.track.Reserve(steps + 1)
	}
	var deadline time.Time
	for n := range steps {
		prev, next, waiting := &r.window[n], &r.window[n+1], r.saveAt
		if r.route(prev, next) {
			r.spare = append(r.spare, *prev)
		}
		if ctx.Err() != nil && deadline.IsZero() {
			deadline = time.Now().Add(grace)
		}
		r.estimator.Blind(!deadline.IsZero() && time.Now().After(deadline))
		r.ask(waiting[:len(waiting)-len(r.saveAt)], next == r.newest())
		if err := r.estimator.Step(prev, next, r.smoothed[n*size:][:size], r.smoothed[(n+1)*size:][:size]); err != nil {
			failure = err
		}
		if r.firstIsKept {
			r.track.Keep(r.path.Len()-1, r.estimator)
		}
	}
	r.window = r.window[:copy(r.window, r.window[steps:])]
	return failure
}

// ask tells the estimator where its next step will be read. The newest step may
// prove the last, or hold a crossing.
func (r *recorder) ask(saved []float64, newest bool) {
	if r.asked = append(r.asked[:0], saved...); newest {
		r.asked = append(r.asked, r.newest().T)
	}
	r.estimator.Asked = r.asked
	r.estimator.Sparing = !r.keepAll && r.estimator.Past == nil && (!newest || !r.hasEvents)
}

// saves reports whether the step to s passes a time that is to be saved.
func (r *recorder) saves(s *filter.State) (saves bool) {
	for len(r.saveAt) > 0 && (r.saveAt[0] == s.T || (r.saveAt[0] < s.T) == (s.H > 0)) {
		r.saveAt, saves = r.saveAt[1:], true
	}
	return saves
}

// route gives a step to the path, or skips it. It reports whether nothing needs the
// storage of its first state any more.
func (r *recorder) route(prev, next *filter.State) (free bool) {
	// What happens at the instant that a kept step ends belongs to that step.
	keep := r.keepAll || r.saves(next) || r.firstIsKept && next.T == prev.T
	switch {
	case keep && !r.firstIsKept:
		r.path.Keep(prev)
		r.path.Keep(next)
	case keep:
		r.path.Keep(next)
	case r.path != nil:
		r.path.Skip(next)
	}
	free, r.firstIsKept = !keep && !r.firstIsKept, keep
	return free
}
