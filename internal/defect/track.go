package defect

import (
	"math"
	"sort"
	"sync"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// Track is the error estimate on the steps that were kept. Once the solve is
// over it is safe for concurrent use.
type Track struct {
	dim, order int
	start      float64
	steps      []step
	pieces     []piece
	arena      linalg.Arena
	bridges    sync.Pool
}

// A step holds the mean whose error was estimated, as a bridge's ends.
type step struct {
	t0, t1 float64
	ends   []float64
}

// A piece is a step or a part of one. Its rows are the error at the nodes, the
// error's recent size at both ends, and the limit if there is one.
type piece struct {
	t0, t1 float64
	step   int
	rows   []float64
}

const recentRow, limitRow = stages + 1, stages + 3

func newTrack(process prior.Process, dim int, start float64) *Track {
	t := &Track{start: start, dim: dim, order: process.Derivatives()}
	t.bridges.New = func() any { return smoother.NewBridge(process) }
	return t
}

// StepSize returns the number of float64 values that a kept step takes at least.
func StepSize(order, dim int) int { return (2*(order+1) + limitRow) * dim }

// Bytes returns the memory that the track takes.
func (t *Track) Bytes() int { return t.arena.Bytes() }

func (t *Track) addStep(t0, t1 float64, ends *linalg.Matrix) {
	kept := linalg.View(t.arena.Take(ends.Rows*t.dim), ends.Rows, t.dim)
	kept.Copy(ends)
	t.steps = append(t.steps, step{t0, t1, kept.Data})
}

// addPiece returns the row for the error's recent size at the piece's end.
func (t *Track) addPiece(t0, t1 float64, e *linalg.Matrix, recent, limit []float64) []float64 {
	rows := t.arena.Take(limitRow*t.dim + len(limit))
	kept := linalg.View(rows, e.Rows, t.dim)
	kept.Copy(e)
	copy(rows[recentRow*t.dim:], recent)
	copy(rows[limitRow*t.dim:], limit)
	t.pieces = append(t.pieces, piece{t0, t1, len(t.steps) - 1, rows})
	return rows[(recentRow+1)*t.dim:][:t.dim]
}

// At takes the reported mean of the k-th derivative at a time,
// and writes its estimated error and the standard deviation that fits it.
//
// The reported mean need not be the one whose error was carried along: the
// two differ by a known amount.
func (t *Track) At(signed, stdDev, mean []float64, k int, time float64) {
	if time == t.start {
		clear(signed)
		clear(stdDev)
		return
	}
	forward := t.pieces[0].t1 > t.pieces[0].t0
	p := &t.pieces[sort.Search(len(t.pieces)-1, func(n int) bool {
		return t.pieces[n].t1 == time || (t.pieces[n].t1 > time) == forward
	})]
	t.mean(signed, k, &t.steps[p.step], time)

	h := p.t1 - p.t0
	theta := (time - p.t0) / h
	var weights [stages + 1]float64
	if k <= 1 {
		basis(weights[:], k, theta, &radau.monomials)
	}
	for i := range signed {
		var e [stages + 1]float64
		var value float64
		for j := range e {
			e[j] = p.rows[j*t.dim+i]
			value += weights[j] * e[j]
		}
		var typical float64
		if k == 0 {
			typical = typicalValue(&e, theta, p.rows[recentRow*t.dim+i], p.rows[(recentRow+1)*t.dim+i])
		} else {
			value /= h
			typical = typicalDerivative(&e, k, math.Abs(h)) + linalg.Epsilon*math.Abs(mean[i])
		}
		signed[i] = signed[i] - mean[i] + value
		stdDev[i] = linalg.Norm([]float64{signed[i], signed[i], typical}) / math.Sqrt(3)
		if len(p.rows) > limitRow*t.dim && k == 0 {
			limit := p.rows[limitRow*t.dim+i]
			signed[i], stdDev[i] = max(-limit, min(limit, signed[i])), min(limit, stdDev[i])
		}
	}
}

// mean writes the k-th derivative of the mean whose error was estimated.
func (t *Track) mean(dst []float64, k int, s *step, time float64) {
	h := s.t1 - s.t0
	bridge := t.bridges.Get().(*smoother.Bridge)
	defer t.bridges.Put(bridge)
	bridge.Set(h, (time-s.t0)/h, (s.t1-time)/h)
	ends, out := linalg.View(s.ends, 2*(t.order+1), t.dim), linalg.View(dst, 1, t.dim)
	weights := bridge.Weights.Slice(k, 0, 1, ends.Rows)
	linalg.Mul(&out, &weights, &ends)
	smoother.Unscale(dst, k, h)
}

// absoluteToRMS is the ratio of a sine's root mean square to its mean modulus.
const absoluteToRMS = math.Pi / (2 * math.Sqrt2)

// typicalValue returns the size of the error around the fraction θ of a piece:
// its recent size at the grid points, and how far it bulges between them.
func typicalValue(e *[stages + 1]float64, theta, recent0, recent1 float64) float64 {
	var bulge float64
	for j := 1; j < stages; j++ {
		bulge = linalg.Larger(bulge, math.Abs(e[j]-e[0]-nodes[j]*(e[stages]-e[0])))
	}
	return absoluteToRMS*(recent0+theta*(recent1-recent0)) + 4*theta*(1-theta)*bulge
}

// typicalDerivative returns the size of the error's k-th derivative on a piece
// of length h. The polynomial gives the first. The higher ones are mostly the
// ripple of the interpolant, whose period is the step.
func typicalDerivative(e *[stages + 1]float64, k int, h float64) float64 {
	var slopes [stages + 1]float64
	for j := range slopes {
		for m, weight := range radau.derivative.Row(j) {
			slopes[j] += weight * e[m]
		}
		if k > 1 {
			slopes[j] -= e[stages] - e[0]
		}
	}
	return linalg.RMS(slopes[:]) / h * math.Pow(2*math.Pi/h, float64(k-1))
}
