// Package mcmc is adaptive Metropolis on a ladder of tempered targets, and the
// diagnostics of its draws.
package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// LogLikelihood may be the logarithm of an unbiased estimate, made with rng. A
// chain keeps the value of its point until it moves, and so samples exactly
// (pseudo-marginal Metropolis). NaN and -Inf reject the point.
type LogLikelihood func(x []float64, rng *rand.Rand) float64

// Target is a ladder of densities: the prior times a power of a likelihood. The
// last rung is the one of interest.
type Target struct {
	LogPrior    func(x []float64) float64
	Likelihoods []LogLikelihood // one for all the rungs, or one for each
	Powers      []float64
}

// Ladder is one run, with a chain on each rung.
type Ladder struct {
	Target
	rungs  []rung
	rng    *rand.Rand
	sweeps int
	warmup int
	noisy  bool
}

type rung struct {
	point
	*proposal

	// ceiling is the chance of a move that goes nowhere, which noise in the
	// likelihood lowers. Judged against 1, every proposal would seem too long.
	ceiling float64
}

type point struct {
	x                       []float64
	logPrior, logLikelihood float64
}

// NewLadder returns a run from x that adapts for so many sweeps. guess is a guess
// at the target's covariance; unless it is trusted, it gives only rough scales.
func NewLadder(t Target, x []float64, guess *mat.SymDense, trusted bool, warmup int, rng *rand.Rand) *Ladder {
	l := &Ladder{Target: t, rng: rng, warmup: warmup}
	for k := range t.Powers {
		l.rungs = append(l.rungs, rung{l.evaluate(k, x), newProposal(guess, trusted && k == len(t.Powers)-1, warmup), 1})
	}
	top := len(l.rungs) - 1
	l.noisy = l.evaluate(top, x).logLikelihood != l.rungs[top].logLikelihood
	return l
}

func (l *Ladder) evaluate(k int, x []float64) point {
	p := point{x, l.LogPrior(x), math.Inf(-1)}
	if p.logPrior > math.Inf(-1) {
		if v := l.Likelihoods[k%len(l.Likelihoods)](x, l.rng); math.Abs(v) < math.Inf(1) {
			p.logLikelihood = v
		}
	}
	return p
}

func (l *Ladder) logDensity(k int, p point) float64 {
	if math.IsInf(p.logLikelihood, -1) {
		return p.logLikelihood
	}
	return p.logPrior + l.Powers[k]*p.logLikelihood
}

// accept returns the chance of a move with the given log-ratio, and whether it is made.
func (l *Ladder) accept(logRatio float64) (chance float64, made bool) {
	if math.IsNaN(logRatio) {
		return 0, false
	}
	chance = math.Exp(min(logRatio, 0))
	return chance, l.rng.Float64() < chance
}

// move offers the k-th chain the point x, and returns the chance that it had.
func (l *Ladder) move(k int, x []float64, logBias float64) float64 {
	next := l.evaluate(k, x)
	chance, made := l.accept(l.logDensity(k, next) - l.logDensity(k, l.rungs[k].point) - logBias)
	if made {
		l.rungs[k].point = next
	}
	return chance
}

// Sweep moves each chain once, and offers swaps to every other pair of
// neighbours. Alternating the pairs carries points along the ladder fastest.
func (l *Ladder) Sweep() {
	for k := range l.rungs {
		r := &l.rungs[k]
		x, logBias := r.propose(r.x, l.rng)
		chance := l.move(k, x, logBias)
		if l.sweeps >= l.warmup {
			continue
		}
		if l.noisy && l.sweeps%2 == 0 {
			r.ceiling += (l.move(k, r.x, 0) - r.ceiling) / float64(min(2+l.sweeps/2, 20))
		}
		r.learn(r.x, min(chance/(r.ceiling+1e-9), 2))
	}
	for k := l.sweeps % 2; k+1 < len(l.rungs); k += 2 {
		low, high := &l.rungs[k], &l.rungs[k+1]
		down, up := high.point, low.point
		if len(l.Likelihoods) > 1 {
			down, up = l.evaluate(k, high.x), l.evaluate(k+1, low.x)
		}
		if _, made := l.accept(l.logDensity(k, down) + l.logDensity(k+1, up) - l.logDensity(k, low.point) - l.logDensity(k+1, high.point)); made {
			low.point, high.point = down, up
		}
	}
	l.sweeps++
}

// Top returns the point of the last rung, and whether it has any density.
func (l *Ladder) Top() (x []float64, possible bool) {
	top := l.rungs[len(l.rungs)-1]
	return slices.Clone(top.x), !math.IsInf(top.logLikelihood, -1)
}

// LogRatios returns, for each rung but the last, the logarithm of the next
// rung's density over its own at its point. The means of their exponentials
// multiply to the evidence, if the first power is 0 (the stepping-stone form of
// thermodynamic integration).
func (l *Ladder) LogRatios() []float64 {
	ratios := make([]float64, len(l.rungs)-1)
	for k := range ratios {
		ratios[k] = (l.Powers[k+1] - l.Powers[k]) * l.rungs[k].logLikelihood
	}
	return ratios
}
