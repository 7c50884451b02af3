package ensemble

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/stream"
	"github.com/probode/probode/measure"
)

// A walker draws the paths of a plan, one after another, on one goroutine.
type walker struct {
	*plan
	ctx      context.Context
	equation *measure.Equation // of first order
	given    *measure.Equation // the one that calls the user's function
	stepper  stepper
	random   *stream.Source

	// Of the path in hand.
	values []float64 // the rows so far
	noise  *noise
	shrink float64 // of the noise, for this stretch's step

	earliest, latest float64 // the times that F may be given

	_ [cacheLine]byte
}

// Workers slow one another if what they write shares a cache line.
const cacheLine = 128

func unshared(n int) []float64 { return make([]float64, n+cacheLine/8)[:n:n] }

func (p *plan) newWalker(ctx context.Context) *walker {
	w := &walker{plan: p, ctx: ctx, random: stream.New(0, 0)}
	definition := p.config.Equation.Definition()
	if p.config.Delay != nil {
		definition.F = w.delayed()
	}
	w.given = measure.NewEquation(definition)
	w.equation = w.given.FirstOrder()
	w.stepper = p.newStepper(w)
	return w
}

// A course is what sets the paths of one family apart from another's.
type course struct {
	y0    []float64 // for a boundary value problem, close to the start
	noise *noise
	seed  uint64
}

// draw returns the rows of a course's path with the given index, as far as they
// are good. It reuses the storage of buffer.
func (w *walker) draw(buffer []float64, c *course, index int) ([]float64, error) {
	w.values, w.noise = slices.Grow(buffer[:0], w.grid.rows*w.dim), c.noise
	walkFrom := func(y0 []float64) error {
		w.random.Restart(c.seed, index)
		return w.walk(y0)
	}
	if w.boundary == nil {
		err := walkFrom(c.y0)
		return w.values, err
	}
	if _, err := w.shoot(c.y0, walkFrom); err != nil {
		return w.values[:0], err
	}
	return w.values, nil
}

func (w *walker) walk(y0 []float64) error {
	w.values = w.values[:0]
	for n := range w.grid.stretches {
		s, start := &w.grid.stretches[n], w.nextRow()
		copy(start, y0)
		for _, action := range s.actions {
			action(start)
		}
		if err := w.commit(s.t0); err != nil {
			return err
		}
		if s.steps > 0 {
			w.confine(s)
			w.shrink = math.Pow(math.Abs(s.h)/w.grid.longest, w.power)
			if err := w.stepper.cross(s); err != nil {
				return err
			}
		}
		y0 = w.newestRow()
	}
	return nil
}

func (w *walker) newestRow() []float64 { return w.values[len(w.values)-w.dim:] }

// nextRow returns the storage of the row that commit adds.
func (w *walker) nextRow() []float64 {
	n := len(w.values)
	return w.values[n : n+w.dim : n+w.dim]
}

func (w *walker) commit(t float64) error {
	if i := linalg.FirstNonFinite(w.nextRow()); i >= 0 {
		return fault.NotFinite("component %d is %g at t=%g", i, w.nextRow()[i], t)
	}
	w.values = w.values[:len(w.values)+w.dim]
	return w.ctx.Err()
}

// levels returns the standard deviations of the noise of a step from t, but for
// the factor shrink.
func (w *walker) levels(t float64) []float64 { return w.noise.at(w.grid.fraction(t)) }

// confine keeps the times that F is given, and those less each lag, on the
// stretch's own side of its ends.
func (w *walker) confine(s *stretch) {
	from, to := math.Nextafter(s.t0, s.t1), math.Nextafter(s.t1, s.t0)
	if w.config.Delay != nil {
		margin := min(4*w.grid.rounding(), s.h/4)
		from, to = s.t0+margin, s.t1-margin
	}
	w.earliest, w.latest = min(from, to), max(from, to)
	w.given.Confine(from, to)
}

func (w *walker) confined(t float64) float64 {
	switch {
	case t < w.earliest:
		return w.earliest
	case t > w.latest:
		return w.latest
	}
	return t
}

// delayed returns the delay equation as a plain function, which looks back along
// the path in hand.
func (w *walker) delayed() func(dy []float64, t float64, y []float64) {
	delay, d := w.config.Delay, w.dim
	storage, lagged := make([]float64, len(delay.Lags)*d), make([][]float64, len(delay.Lags))
	return func(dy []float64, t float64, y []float64) {
		for k, lag := range delay.Lags {
			lagged[k] = storage[k*d:][:d:d]
			switch then := t - lag; {
			case then > w.grid.t0:
				if !w.grid.interpolate(lagged[k], w.values, then, 0) {
					copy(lagged[k], w.newestRow()) // a step as long as the lag, and rounding
				}
			case delay.History == nil:
				copy(lagged[k], w.config.Y0)
			default:
				linalg.Fill(lagged[k], math.NaN())
				delay.History(lagged[k], then)
			}
		}
		delay.F(dy, t, y, lagged)
	}
}
