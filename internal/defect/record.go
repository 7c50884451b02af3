package defect

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// A record is the error estimate on one step, with the mean that it is for.
type record struct {
	span   smoother.Span
	end    []float64 // the mean of the state at the end
	limit  []float64 // the largest standard deviations that make sense, or none
	pieces []float64
	noisy  bool // so that what later data change in the mean is news, not an error
}

// The pieces are the parts of the step that may be read, in order. Each is the times
// of its ends, and then rows: the error at the nodes, and its recent size at both ends.
const recentRow, pieceRows = stages + 1, stages + 3

func pieceSize(components int) int { return 2 + pieceRows*components }

func (r *record) addPiece(begin, end float64, e *linalg.Matrix, recent []float64) (recentAtEnd []float64) {
	r.pieces = append(slices.Grow(r.pieces, pieceSize(len(recent))), begin, end)
	for j := range e.Rows {
		r.pieces = append(r.pieces, e.Row(j)...)
	}
	r.pieces = append(append(r.pieces, recent...), recent...)
	return r.pieces[len(r.pieces)-len(recent):]
}

func (r *record) size() int { return len(r.span.Ends) + len(r.end) + len(r.limit) + len(r.pieces) }

// movedTo returns a copy of r in the given storage.
func (r *record) movedTo(storage []float64) record {
	moved := *r
	for _, part := range []*[]float64{&moved.span.Ends, &moved.end, &moved.limit, &moved.pieces} {
		n := copy(storage, *part)
		*part, storage = storage[:n], storage[n:]
	}
	return moved
}

// piece returns the rows of the one that holds t, or else of the last, with its
// length and the fraction of it that lies before t.
func (r *record) piece(t float64) (rows []float64, h, theta float64) {
	size, piece := pieceSize(len(r.end)), r.pieces
	for len(piece) > size && (t-piece[1])*r.span.H > 0 {
		piece = piece[size:]
	}
	if h = piece[1] - piece[0]; h == 0 {
		return piece[2:size], r.span.H, 1
	}
	return piece[2:size], h, (t - piece[0]) / h
}

// mean writes the k-th derivative of the mean of the state.
func (r *record) mean(dst []float64, p *smoother.Interpolant, k int, t float64) {
	if k == 0 && t == r.span.T1 {
		copy(dst, r.end)
		return
	}
	p.State(dst, &r.span, k, t)
}

// at takes the reported mean of the k-th derivative at t, and writes its
// estimated error and the standard deviation that fits it. If those two are
// one slice, it is left with the second.
//
// The reported mean need not be the one whose error was carried along: the two
// differ by a known amount.
func (r *record) at(signed, stdDev, mean []float64, p *smoother.Interpolant, k int, t float64) {
	if r.noisy {
		copy(signed, mean)
	} else {
		r.mean(signed, p, k, t)
	}
	rows, h, theta := r.piece(t)
	n := len(signed)
	if k == 0 && theta == 1 {
		linalg.ScaleAndSubtract(signed, 1, signed, mean)
		linalg.ScaleAndAdd(signed, 1, signed, rows[stages*n:])
		blend(stdDev[:n], signed, rows[(recentRow+1)*n:], absoluteToRMS)
	} else {
		between(signed, stdDev, mean, rows, k, h, theta)
	}
	for i := 0; i < len(r.limit) && k == 0; i++ {
		signed[i], stdDev[i] = max(-r.limit[i], min(r.limit[i], signed[i])), min(r.limit[i], stdDev[i])
	}
}

// between is the part of at that needs the piece's polynomial.
func between(signed, stdDev, mean, rows []float64, k int, h, theta float64) {
	var weights [stages + 1]float64
	if k <= 1 {
		basis(weights[:], k, theta, &radau.monomials)
	}
	for i, n := 0, len(signed); i < n; i++ {
		var e [stages + 1]float64
		var value, typical float64
		for j := range e {
			e[j] = rows[j*n+i]
			value += weights[j] * e[j]
		}
		if k == 0 {
			typical = typicalValue(&e, theta, rows[recentRow*n+i], rows[(recentRow+1)*n+i])
		} else {
			value /= h
			typical = typicalDerivative(&e, k, math.Abs(h)) + linalg.Epsilon*math.Abs(mean[i])
		}
		signed[i] = signed[i] - mean[i] + value
		blend(stdDev[i:i+1], signed[i:], []float64{typical}, 1)
	}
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
