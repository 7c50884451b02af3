package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
)

// A proposal learns the shape of its target during the warm-up, and is fixed
// afterwards. It first finds each coordinate's scale by moving one at a time.
// Then it takes the covariance from ever longer windows of the chain, and mixes
// a random walk with independent draws from a Student's distribution of that
// shape, which on a target of one mode make a chain many times more efficient.
type proposal struct {
	cov   *mat.SymDense
	root  mat.TriDense
	scale float64 // of the random walk

	student      *distmv.StudentsT // nil until the first window ends
	centre       []float64
	independence float64 // the share of the moves that are its draws
	jumped       bool    // whether the last move was

	axes           []float64 // the scale of each coordinate
	moves, axial   int       // so far, and of those that go along one axis
	window         []float64
	windowEnd, end int
}

const (
	tailFreedom = 6
	walkRate    = 0.25 // the acceptance that the random walk aims for
	axialRate   = 0.35
)

func newProposal(guess *mat.SymDense, trusted bool, warmup int) *proposal {
	n := guess.SymmetricDim()
	p := &proposal{end: warmup, independence: 0.5}
	for j := range n {
		p.axes = append(p.axes, math.Sqrt(guess.At(j, j)))
	}
	if !trusted || !p.setCovariance(guess) {
		p.axial = warmup / 6
		p.useAxes()
	}
	p.windowEnd = p.axial + max((warmup-p.axial)/15, 5)
	return p
}

func (p *proposal) setCovariance(cov *mat.SymDense) bool {
	var factor mat.Cholesky
	if !factor.Factorize(cov) {
		return false
	}
	factor.LTo(&p.root)
	p.cov, p.scale = cov, 2.38/math.Sqrt(float64(len(p.axes)))
	return true
}

func (p *proposal) useAxes() {
	cov := mat.NewSymDense(len(p.axes), nil)
	for j, size := range p.axes {
		cov.SetSym(j, j, min(max(size*size/4, 1e-300), 1e300))
	}
	p.setCovariance(cov)
}

// propose returns a point, and the logarithm of how much more readily it is
// proposed from x than x from it.
func (p *proposal) propose(x []float64, rng *rand.Rand) (next []float64, logBias float64) {
	next = slices.Clone(x)
	if p.moves < p.axial {
		j := p.moves % len(x)
		next[j] += p.axes[j] * rng.NormFloat64()
		return next, 0
	}
	size := p.scale
	if p.jumped = p.student != nil && rng.Float64() < p.independence; p.jumped {
		var squares float64
		for range tailFreedom {
			squares += math.Pow(rng.NormFloat64(), 2)
		}
		size = math.Sqrt(tailFreedom / squares)
		copy(next, p.centre)
	}
	normals := make([]float64, len(x))
	for j := range x {
		normals[j] = size * rng.NormFloat64()
		next[j] += floats.Dot(p.root.RawTriangular().Data[j*len(x):][:j+1], normals[:j+1])
	}
	if p.jumped {
		logBias = p.student.LogProb(next) - p.student.LogProb(x)
	}
	return next, logBias
}

// learn takes in where the chain is, after a move that had the given chance.
func (p *proposal) learn(x []float64, chance float64) {
	n := len(x)
	switch seen := float64(len(p.window) / n); {
	case p.moves < p.axial:
		p.axes[p.moves%n] *= math.Exp((chance - axialRate) * 3 / math.Sqrt(1+float64(p.moves/n)/10))
		if p.moves++; p.moves == p.axial {
			p.useAxes()
		}
		return
	case p.jumped:
		p.independence = min(p.independence+(0.1+3*chance-p.independence)/50, 0.8)
	default:
		p.scale *= math.Exp((chance - walkRate) / math.Sqrt(4+seen))
	}
	p.window = append(p.window, x...)
	if p.moves++; p.moves >= p.windowEnd {
		p.closeWindow()
	}
}

// closeWindow takes the window's covariance, drawn toward the one in use as if
// that were a few more points.
func (p *proposal) closeWindow() {
	n := len(p.axes)
	seen := len(p.window) / n
	draws := mat.NewDense(seen, n, p.window)
	var cov, old mat.SymDense
	stat.CovarianceMatrix(&cov, draws, nil)
	weight := float64(seen) / float64(seen+10+2*n*n)
	cov.ScaleSym(weight, &cov)
	old.ScaleSym((1-weight)*min(p.scale*p.scale*float64(n)/(2.38*2.38), 4), p.cov)
	cov.AddSym(&cov, &old)
	if p.setCovariance(&cov) {
		p.centre = make([]float64, n)
		for j := range p.centre {
			p.centre[j] = stat.Mean(mat.Col(nil, j, draws), nil)
		}
		p.student, _ = distmv.NewStudentsT(p.centre, &cov, tailFreedom, nil)
	}
	if p.window, p.windowEnd = p.window[:0], p.moves+2*seen; p.windowEnd+2*seen > p.end {
		p.windowEnd = max(p.end, p.moves+2)
	}
}
