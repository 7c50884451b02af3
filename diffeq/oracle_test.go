package diffeq_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// An oracle is the textbook posterior of y' = A·y + sin t by one plain Gaussian
// over the states at all times, with covariances and inverses.
type oracle struct {
	d, q     int
	a        *mat.Dense
	drift    *mat.Dense // of the prior
	settings diffeq.Settings
	data     *measure.Data
	noise    []float64
	law      []float64 // a linear one

	times    []float64
	mean     *mat.VecDense
	cov      *mat.Dense
	filtered []gaussian
	chi      []float64 // the squared innovations of each component
}

type gaussian struct {
	mean *mat.VecDense
	cov  *mat.Dense
}

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func inverse(m mat.Matrix) *mat.Dense {
	var inv mat.Dense
	if err := inv.Inverse(m); err != nil {
		panic(err)
	}
	return &inv
}

func block(m *mat.Dense, i, j, rows, cols int) *mat.Dense {
	return m.Slice(i, i+rows, j, j+cols).(*mat.Dense)
}

func (o *oracle) size() int { return o.d * (o.q + 1) }

// discretize is Van Loan's method.
func (o *oracle) discretize(h float64, diffusion []float64) (a, q *mat.Dense) {
	n := o.size()
	both := mat.NewDense(2*n, 2*n, nil)
	block(both, 0, 0, n, n).Scale(h, o.drift)
	block(both, n, n, n, n).Scale(-h, o.drift.T())
	for i, variance := range diffusion {
		both.Set(n-o.d+i, 2*n-o.d+i, h*variance)
	}
	both.Exp(mat.DenseCopyOf(both))
	a = block(both, 0, 0, n, n)
	return a, product(block(both, 0, n, n, n), a.T())
}

func (o *oracle) marginal(index int) gaussian {
	n := o.size()
	return gaussian{mat.VecDenseCopyOf(o.mean.SliceVec(index*n, index*n+n)), mat.DenseCopyOf(block(o.cov, index*n, index*n, n, n))}
}

// extend appends the state at t.
func (o *oracle) extend(t float64, diffusion []float64) {
	n, old := o.size(), o.mean.Len()
	a, q := o.discretize(t-o.times[len(o.times)-1], diffusion)
	grow := mat.NewDense(old+n, old, nil)
	for i := range old {
		grow.Set(i, i, 1)
	}
	block(grow, old, old-n, n, n).Copy(a)
	var mean mat.VecDense
	mean.MulVec(grow, o.mean)
	o.mean, o.cov, o.times = &mean, product(grow, o.cov, grow.T()), append(o.times, t)
	last := block(o.cov, old, old, n, n)
	last.Add(last, q)
	o.filtered = append(o.filtered, o.marginal(len(o.times)-1))
}

// observe conditions on h·(newest state - its mean) = residual + noise, and
// returns the innovation's covariance.
func (o *oracle) observe(h *mat.Dense, residual *mat.VecDense, variances []float64) *mat.Dense {
	wide := mat.NewDense(residual.Len(), o.mean.Len(), nil)
	block(wide, 0, o.mean.Len()-o.size(), residual.Len(), o.size()).Copy(h)
	s := product(wide, o.cov, wide.T())
	for i, v := range variances {
		s.Set(i, i, s.At(i, i)+v)
	}
	gain := product(o.cov, wide.T(), inverse(s))
	o.mean.AddVec(o.mean, product(gain, residual).ColView(0))
	o.cov.Sub(o.cov, product(gain, s, gain.T()))
	o.filtered[len(o.filtered)-1] = o.marginal(len(o.times) - 1)
	return s
}

func (o *oracle) f(dy []float64, t float64, y []float64) {
	mat.NewVecDense(o.d, dy).MulVec(o.a, mat.NewVecDense(o.d, y))
	for i := range dy {
		dy[i] += math.Sin(t) * float64(2*i+1-o.d)
	}
}

// step passes the inner times and conditions on the equation at t.
func (o *oracle) step(t float64, inner []float64) {
	d, length, ones := o.d, t-o.times[len(o.times)-1], slices.Repeat([]float64{1}, o.d)
	h := mat.NewDense(d, o.size(), nil)
	for i := range d {
		h.Set(i, d+i, 1)
		for j := range d {
			switch l := o.settings.Linearization; {
			case l == measure.EK1, l == measure.DiagonalEK1 && i == j:
				h.Set(i, j, -o.a.At(i, j))
			case l == measure.EKL:
				h.Set(i, j, -o.settings.Prior.(prior.IOUP).Rate.At(i, j))
			}
		}
	}
	a, q := o.discretize(length, ones)
	predicted, z := product(a, o.marginal(len(o.times)-1).mean).RawMatrix().Data, mat.NewVecDense(d, nil)
	o.f(z.RawVector().Data, t, predicted[:d])
	z.SubVec(z, mat.NewVecDense(d, predicted[d:2*d]))

	local, diffusion := product(h, q, h.T()), slices.Clone(ones)
	for i := range diffusion {
		switch o.settings.Diffusion {
		case filter.UnitDiffusion:
			diffusion[i] = o.settings.DiffusionScale
		case filter.DynamicDiffusion:
			diffusion[i] = mat.Inner(z, inverse(local), z) / float64(d)
		case filter.ComponentDynamicDiffusion:
			diffusion[i] = z.AtVec(i) * z.AtVec(i) / local.At(i, i)
		default:
		}
	}
	for _, time := range append(inner, t) {
		o.extend(time, diffusion)
	}
	var variances []float64
	for _, noise := range o.noise {
		variances = append(variances, noise*noise/length)
	}
	s := o.observe(h, z, variances)
	for i := range o.chi {
		if o.settings.Diffusion == filter.FixedDiffusion {
			o.chi[i] += mat.Inner(z, inverse(s), z) / float64(d)
		} else {
			o.chi[i] += z.AtVec(i) * z.AtVec(i) / s.At(i, i)
		}
	}

	observeSum := func(weights []float64, value, variance float64) {
		row := mat.NewDense(1, o.size(), nil)
		copy(row.RawRowView(0), weights)
		o.observe(row, mat.NewVecDense(1, []float64{value - mat.Dot(row.RowView(0), o.marginal(len(o.times)-1).mean)}), []float64{variance})
	}
	if o.data != nil && o.data.Times[0] == t {
		observeSum([]float64{1}, o.data.Values[0][0], o.data.StdDev[0]*o.data.StdDev[0])
	}
	if o.law != nil {
		observeSum(o.law, mat.Dot(mat.NewVecDense(d, o.law), o.mean.SliceVec(0, d)), 0)
	}
}

// randomCase returns a small problem, and the oracle's posterior for it.
func randomCase(rng *rand.Rand) (diffeq.IVP, *oracle) {
	o := &oracle{d: 2 + rng.IntN(2), q: 1 + rng.IntN(3)}
	d, q, n := o.d, o.q, o.size()
	normals := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = rng.NormFloat64() / 2
		}
		return x
	}
	o.a, o.drift, o.chi = mat.NewDense(d, d, normals(d*d)), mat.NewDense(n, n, nil), make([]float64, d)
	for i := range n - d {
		o.drift.Set(i, i+d, 1)
	}
	s := &o.settings
	*s = diffeq.Settings{RawPosterior: true, Prior: prior.IWP{Order: q}, Grid: []float64{0}}
	linearizations := []measure.Linearization{measure.EK0, measure.EK1, measure.DiagonalEK1}
	independent := true
	switch kind := rng.IntN(5); kind {
	case 0, 1:
		rate := mat.Matrix(mat.NewDiagDense(d, normals(d)))
		if independent = kind == 0; !independent {
			rate = mat.NewDense(d, d, normals(d*d))
		}
		s.Prior, linearizations = prior.IOUP{Order: q, Rate: rate}, append(linearizations, measure.EKL)
		block(o.drift, n-d, n-d, d, d).Copy(rate)
	case 2:
		s.Prior = prior.Matern{Order: q, LengthScale: 3}
		for j := range n {
			o.drift.Set(n-d+j%d, j, -float64(combin.Binomial(q+1, j/d))*math.Pow(math.Sqrt(float64(2*q+1))/3, float64(q+1-j/d)))
		}
	}
	s.Linearization = linearizations[rng.IntN(len(linearizations))]
	s.Inference = []filter.Inference{filter.EKF{}, smoother.EKS{}}[rng.IntN(2)]
	for range 4 {
		s.Grid = append(s.Grid, s.Grid[len(s.Grid)-1]+0.3+0.3*rng.Float64())
	}

	diffusions := []filter.Diffusion{filter.UnitDiffusion, filter.DynamicDiffusion, filter.FixedDiffusion}
	switch rng.IntN(6) {
	case 0:
		o.noise = []float64{0.1, 0, 0.05}[:d]
		s.Operators = append(s.Operators, measure.ODE{Noise: o.noise})
		fallthrough
	case 1:
		o.data = &measure.Data{Times: s.Grid[2:3], Values: [][]float64{normals(1)}, Components: []int{0}, StdDev: []float64{0.05}}
		s.Operators, diffusions = append(s.Operators, *o.data), diffusions[:2]
	case 2:
		if _, polynomial := s.Prior.(prior.IWP); !polynomial || s.Linearization == measure.DiagonalEK1 {
			break // between grid points the mean would leave the law, and be projected back
		}
		o.law, diffusions = slices.Repeat([]float64{1}, d), diffusions[:2]
		for j := range d {
			o.a.Set(0, j, o.a.At(0, j)-mat.Sum(o.a.ColView(j)))
		}
		s.Operators = append(s.Operators, measure.Conserved(func(y []float64) float64 { return mat.Sum(mat.NewVecDense(d, y)) }))
	default:
		if independent && s.Linearization != measure.EK1 {
			diffusions = append(diffusions, filter.ComponentDynamicDiffusion, filter.ComponentFixedDiffusion)
		}
	}
	if s.Diffusion = diffusions[rng.IntN(len(diffusions))]; s.Diffusion == filter.UnitDiffusion {
		s.DiffusionScale = 0.5 + rng.Float64()
	}

	start := normals(n)
	for k := 1; k <= q && o.law != nil; k++ {
		start[k*d] -= floats.Sum(start[k*d:][:d])
	}
	p := diffeq.IVP{F: o.f, Y0: start[:d], T1: s.Grid[4], Jac: func(jac *mat.Dense, _ float64, _ []float64) { jac.Copy(o.a) }}
	for k := range q {
		p.Derivatives = append(p.Derivatives, start[(k+1)*d:][:d])
	}
	o.times, o.mean, o.cov = []float64{0}, mat.NewVecDense(n, slices.Clone(start)), mat.NewDense(n, n, nil)
	o.filtered = []gaussian{o.marginal(0)}
	for i, t := range s.Grid[1:] {
		o.step(t, []float64{t - 0.2*(t-s.Grid[i]) - 0.1, t - 0.2*(t-s.Grid[i])}[:i%3])
	}
	return p, o
}

// scale returns what the fixed diffusions multiply the i-th standard deviation by.
func (o *oracle) scale(i int) float64 {
	if d := o.settings.Diffusion; d == filter.FixedDiffusion || d == filter.ComponentFixedDiffusion {
		return math.Sqrt(o.chi[i] / float64(len(o.settings.Grid)-1))
	}
	return 1
}

func (o *oracle) posterior(index int) gaussian {
	if o.settings.Inference.Smooths() {
		return o.marginal(index)
	}
	return o.filtered[index]
}

func (o *oracle) String() string {
	s := o.settings
	return fmt.Sprintf("d=%d %T(%d) %v %T diffusion=%d operators=%d", o.d, s.Prior, o.q, s.Linearization, s.Inference, s.Diffusion, len(s.Operators))
}

func TestMarginalsMatchOneDenseGaussian(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range shortened(300) {
		p, o := randomCase(rng)
		indices := make([]int, len(o.times))
		for i := range indices {
			indices[i] = i
		}
		if trial%3 == 0 {
			indices = []int{trial % 2, 5, len(o.times) - 1}
			o.settings.SaveAt = []float64{o.times[indices[0]], o.times[5]}
		}
		solution := solve(t, p, &o.settings)
		for _, index := range indices {
			want, time := o.posterior(index), o.times[index]
			for k := range o.q + 1 {
				got, err := solution.Derivative(k, time)
				require.NoError(t, err)
				for i := range o.d {
					j, variance := k*o.d+i, math.Pow(got.StdDev[i]/o.scale(i), 2)
					require.InDelta(t, want.mean.AtVec(j), got.Mean[i], 1e-7*(1+math.Abs(got.Mean[i])), "%v: mean %d at %d", o, k, index)
					require.InDelta(t, want.cov.At(j, j), variance, 1e-6*variance+1e-10*mat.Max(o.cov), "%v: variance %d at %d", o, k, index)
				}
			}
			cov, err := solution.Cov(time)
			require.NoError(t, err)
			for i := range o.d {
				for j := range o.d {
					require.InDelta(t, want.cov.At(i, j), cov.At(i, j)/o.scale(i)/o.scale(j), 1e-6*want.cov.At(i, i)+1e-10*mat.Max(o.cov), "%v", o)
				}
			}
		}
	}
}

// draw returns samples, one to a row, with the times one after another.
func draw(t *testing.T, s *diffeq.Solution, times []float64, count int) *mat.Dense {
	t.Helper()
	source, samples := rand.NewPCG(3, 4), mat.NewDense(count, len(times)*len(s.Final().Mean), nil)
	for n := range count {
		path, err := s.Sample(times, source)
		require.NoError(t, err)
		samples.SetRow(n, path.RawMatrix().Data)
	}
	return samples
}

func TestSamplesMatchOneDenseGaussian(t *testing.T) {
	const count = 1000
	rng := rand.New(rand.NewPCG(5, 6))
	for trial := range shortened(18) {
		p, o := randomCase(rng)
		indices := []int{5, 1, 4, 7} // two inside one step, and not in order
		var times []float64
		for _, index := range indices {
			times = append(times, o.times[index])
		}
		if trial%3 == 0 {
			o.settings.SaveAt = slices.Sorted(slices.Values(times))
		}
		samples := draw(t, solve(t, p, &o.settings), times, count)
		var cov mat.SymDense
		stat.CovarianceMatrix(&cov, samples, nil)
		deviation := func(a int) float64 {
			return o.scale(a%o.d) * math.Sqrt(o.posterior(indices[a/o.d]).cov.At(a%o.d, a%o.d))
		}
		for a := range cov.SymmetricDim() {
			index, i := indices[a/o.d], a%o.d
			require.InDelta(t, o.posterior(index).mean.AtVec(i), stat.Mean(mat.Col(nil, a, samples), nil), 5*deviation(a)/math.Sqrt(count), "%v", o)
			for b := range cov.SymmetricDim() {
				want := o.cov.At(index*o.size()+i, indices[b/o.d]*o.size()+b%o.d)
				if !o.settings.Inference.Smooths() {
					if a/o.d != b/o.d {
						continue // a filter defines only marginals
					}
					want = o.filtered[index].cov.At(i, b%o.d)
				}
				require.InDelta(t, want*o.scale(i)*o.scale(b%o.d), cov.At(a, b), 5*math.Sqrt(2.0/count)*deviation(a)*deviation(b), "%v", o)
			}
		}
	}
}
