package ensemble

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/probode/probode/internal/linalg"
)

// A kernel is the covariance k of the slope, with its integrals k1 and k2 from 0.
// Time is in steps, and k is zero to rounding from reach on.
type kernel struct {
	k, k1, k2 func(r float64) float64
	reach     int
}

// The length scales are the shortest at which a constant slope is still integrated
// exactly, or to 5e-8. Longer ones extrapolate further, and lose stability: with a
// whole step, neither kernel can solve y' = -y over a long span.
var kernels = [...]kernel{SquaredExponential: squaredExponential(2.0 / 3), Uniform: uniform(0.5)}

func squaredExponential(l float64) kernel {
	k1 := func(r float64) float64 { return math.Pi * l * l * math.Erf(r/(2*l)) }
	return kernel{
		k:     func(r float64) float64 { return math.SqrtPi * l * math.Exp(-r*r/(4*l*l)) },
		k1:    k1,
		k2:    func(r float64) float64 { return r*k1(r) + 2*math.SqrtPi*l*l*l*math.Expm1(-r*r/(4*l*l)) },
		reach: int(math.Ceil(12 * l)),
	}
}

func uniform(l float64) kernel {
	within := func(r float64) float64 { return min(math.Abs(r), 2*l) }
	return kernel{
		k:     func(r float64) float64 { return 2*l - within(r) },
		k1:    func(r float64) float64 { w := within(r); return math.Copysign(2*l*w-w*w/2, r) },
		k2:    func(r float64) float64 { w := within(r); return l*w*w - w*w*w/6 + 2*l*l*(math.Abs(r)-w) },
		reach: int(math.Ceil(2 * l)),
	}
}

func (k kernel) recipe(scale float64) recipe {
	return recipe{
		order: 1, scale: scale, power: 1.5, tableSize: 6 * (k.reach + 1),
		prepare: func(steps int) func(*walker) stepper { return newBanded(k, steps).newStepper },
	}
}

// riseWithSlope returns the covariance of y(n) - y(n-1) with y'(n-r).
func (k kernel) riseWithSlope(r int) float64 { return k.k1(float64(r)) - k.k1(float64(r-1)) }

// jointCov returns an entry of the covariance of the sequence y'(0), y(1) - y(0),
// y'(1), y(2) - y(1), ...
func (k kernel) jointCov(a, b int) float64 {
	r := (a+1)/2 - (b+1)/2
	switch x := float64(r); {
	case a%2 == 0 && b%2 == 0:
		return k.k(x)
	case b%2 == 0:
		return k.riseWithSlope(r)
	case a%2 == 0:
		return k.riseWithSlope(-r)
	default:
		return k.k2(x+1) - 2*k.k2(x) + k.k2(x-1)
	}
}

// banded is the part of a kernel's form that does not depend on F. Its matrices
// for a short stretch are the leading parts of those for a long one.
type banded struct {
	kernel
	slopes, joint blas64.TriangularBand // lower Cholesky factors
	rises         []float64             // riseWithSlope from -reach on

	// Entry j of row n is the covariance of y(n+j) with the standardised innovation
	// of y'(n). It changes no more after the row's end.
	gains linalg.Matrix
}

func newBanded(k kernel, steps int) *banded {
	b := &banded{kernel: k, gains: linalg.New(steps+1, k.reach+1)}
	b.slopes = bandCholesky(steps+1, k.reach, 0, func(i, j int) float64 { return k.k(float64(i - j)) })
	// Slopes all but determine the rises under a smooth kernel, hence the jitter.
	b.joint = bandCholesky(2*steps+1, 2*k.reach+1, 1e-11, k.jointCov)
	for r := -k.reach; r <= k.reach; r++ {
		b.rises = append(b.rises, k.riseWithSlope(r))
	}
	for n := range steps + 1 {
		row := b.slopes.Data[n*b.slopes.Stride:]
		for j := range k.reach + 1 {
			cov := k.k1(float64(j)) + k.k1(float64(n))
			for back := 1; back <= min(n, k.reach); back++ {
				cov -= row[k.reach-back] * b.gains.At(n-back, min(j+back, k.reach))
			}
			b.gains.Set(n, j, cov/row[k.reach])
		}
	}
	return b
}

// bandCholesky factors a matrix whose entries repeat two places down the diagonal.
func bandCholesky(n, width int, jitter float64, entry func(i, j int) float64) blas64.TriangularBand {
	a := blas64.SymmetricBand{Uplo: blas.Lower, N: n, K: width, Stride: width + 1, Data: make([]float64, n*(width+1))}
	for i := range n {
		row := a.Data[i*a.Stride:][:a.Stride]
		if i >= width+2 {
			copy(row, a.Data[(i-2)*a.Stride:])
			continue
		}
		for j := max(0, i-width); j <= i; j++ {
			row[width+j-i] = entry(i, j)
		}
		row[width] += jitter
	}
	factor, _ := lapack64.Pbtrf(a) // the kernels are positive definite
	factor.Diag = blas.NonUnit
	return factor
}

func leading(factor blas64.TriangularBand, n int) blas64.TriangularBand {
	factor.N = n
	return factor
}

// kernelStepper conditions a sample of the prior: the path is that sample plus
// the posterior mean given h·F less the sample's slopes.
type kernelStepper struct {
	*walker
	*banded
	slope               []float64
	sample, innovations linalg.Matrix // a row for each component
	settled             []float64     // the part of y that later innovations leave alone
}

func (b *banded) newStepper(w *walker) stepper {
	return &kernelStepper{
		walker: w, banded: b, slope: make([]float64, w.dim), settled: make([]float64, w.dim),
		sample: linalg.New(w.dim, b.joint.N), innovations: linalg.New(w.dim, b.slopes.N),
	}
}

func (b *kernelStepper) cross(s *stretch) error {
	b.drawPrior(s)
	copy(b.settled, b.newestRow())
	if err := b.observe(s, 0, b.newestRow()); err != nil {
		return err
	}
	for n := 1; n <= s.steps; n++ {
		next := b.nextRow()
		for i := range next {
			innovations := b.innovations.Row(i)
			b.settled[i] += b.sample.At(i, 2*n-1)
			if old := n - b.reach; old >= 0 {
				b.settled[i] += b.gains.At(old, b.reach) * innovations[old]
			}
			next[i] = b.settled[i]
			for back := 1; back <= min(n, b.reach-1); back++ {
				next[i] += b.gains.At(n-back, back) * innovations[n-back]
			}
		}
		if err := b.observe(s, n, next); err != nil {
			return err
		}
		for i := range next {
			next[i] += b.gains.At(n, 0) * b.innovations.At(i, n)
		}
		if err := b.commit(s.time(n)); err != nil {
			return err
		}
	}
	b.smooth(s)
	return nil
}

func (b *kernelStepper) drawPrior(s *stretch) {
	n := 2*s.steps + 1
	for j := range n {
		for i, level := range b.levels(s.time(j / 2)) {
			b.sample.Set(i, j, b.shrink*level*b.random.NormFloat64())
		}
	}
	for i := range b.dim {
		blas64.Tbmv(blas.NoTrans, leading(b.joint, n), blas64.Vector{N: n, Inc: 1, Data: b.sample.Row(i)})
	}
}

// observe finds the standardised innovations of the n-th slope.
func (b *kernelStepper) observe(s *stretch, n int, y []float64) error {
	if err := b.equation.Eval(b.slope, s.time(n), y); err != nil {
		return err
	}
	row := b.slopes.Data[n*b.slopes.Stride:]
	for i, slope := range b.slope {
		innovations, surprise := b.innovations.Row(i), s.h*slope-b.sample.At(i, 2*n)
		for back := 1; back <= min(n, b.reach); back++ {
			surprise -= row[b.reach-back] * innovations[n-back]
		}
		innovations[n] = surprise / row[b.reach]
	}
	return nil
}

// smooth replaces the stretch's rows by those given all its slopes.
func (b *kernelStepper) smooth(s *stretch) {
	rows := linalg.View(b.values[s.first*b.dim:], s.steps+1, b.dim)
	for i := range b.dim {
		weights := b.innovations.Row(i)
		blas64.Tbsv(blas.Trans, leading(b.slopes, rows.Rows), blas64.Vector{N: rows.Rows, Inc: 1, Data: weights})
		for n := 1; n <= s.steps; n++ {
			rise := b.sample.At(i, 2*n-1)
			for k := max(0, n-b.reach); k <= min(s.steps, n+b.reach); k++ {
				rise += b.rises[n-k+b.reach] * weights[k]
			}
			rows.Set(n, i, rows.At(n-1, i)+rise)
		}
	}
}
