package goode

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
)

// A term is a·y or a·y' at one node.
type term struct {
	node, derivative int
	a                []float64
	ba               []float64 // B·a
}

// A condition says that its terms add up to its value.
type condition struct {
	terms [2]term
	value float64
}

// A regression is the prior given linear conditions.
type regression struct {
	prior
	components mat.Symmetric
	nodes      []float64
	lags       []correlation // from the points of a curve to the nodes
	conditions []condition

	gram          mat.Cholesky
	weights       mat.VecDense // gram⁻¹·values
	logLikelihood float64
}

// newRegression returns one for curves on the mesh of u, which is even.
func newRegression(p prior, components mat.Symmetric, u *defect.Curve) regression {
	r, last := regression{prior: p, components: components, nodes: u.Mesh}, u.Intervals()
	r.lags = make([]correlation, 2*u.Values.Rows-1)
	for point := range u.Values.Rows {
		r.lags[r.lag(point, last)], r.lags[r.lag(point, 0)] = p.between(u.Time(point), u.Mesh[last]), p.between(u.Time(point), u.Mesh[0])
	}
	return r
}

func (r *regression) lag(point, node int) int {
	return point + (len(r.nodes)-1-node)*defect.PointsPerInterval
}

// linearize sets the conditions from the problem as it was last linearised,
// which was along u. A singular end has no equation.
func (r *regression) linearize(p *defect.TwoPoint, u *defect.Curve) {
	d, last := u.Values.Cols, u.Intervals()
	r.conditions = r.conditions[:0]
	for i, miss := range p.Residual {
		row := p.BoundaryJacobian.Row(i)
		value := floats.Dot(row[:d], u.Values.Row(0)) + floats.Dot(row[d:], u.Values.Row(u.Values.Rows-1)) - miss
		r.conditions = append(r.conditions, condition{[2]term{r.term(0, 0, 1, row[:d]), r.term(last, 0, 1, row[d:])}, value})
	}
	for n := range r.nodes {
		point := n * defect.PointsPerInterval
		for i, jacobian := 0, p.Jacobian(point); i < d && !p.Singular(point); i++ {
			unit := make([]float64, d)
			unit[i] = 1
			value := p.F.At(point, i) - floats.Dot(jacobian.Row(i), u.Values.Row(point))
			r.conditions = append(r.conditions, condition{[2]term{r.term(n, 1, 1, unit), r.term(n, 0, -1, jacobian.Row(i))}, value})
		}
	}
}

func (r *regression) term(node, derivative int, sign float64, a []float64) term {
	t := term{node, derivative, floats.ScaleTo(make([]float64, len(a)), sign, a), make([]float64, len(a))}
	for i := range a {
		for j, v := range t.a {
			t.ba[i] += r.components.At(i, j) * v
		}
	}
	return t
}

// jitter is the variance of the noise in each condition.
const jitter = 1e-10

// fit conditions the prior.
func (r *regression) fit() error {
	m := len(r.conditions)
	gram, values := mat.NewSymDense(m, nil), mat.NewVecDense(m, nil)
	for i := range r.conditions {
		for j := i; j < m; j++ {
			var sum float64
			for _, p := range &r.conditions[i].terms {
				for _, q := range &r.conditions[j].terms {
					sum += r.lags[r.lag(p.node*defect.PointsPerInterval, q.node)][p.derivative][q.derivative] * floats.Dot(p.a, q.ba)
				}
			}
			gram.SetSym(i, j, sum)
		}
		gram.SetSym(i, i, gram.At(i, i)+jitter)
		values.SetVec(i, r.conditions[i].value)
	}
	if !r.gram.Factorize(gram) {
		return fmt.Errorf("%w: the conditions' covariance is singular at the length-scale %g; try a shorter one", fault.ErrNoConvergence, r.lengthScale)
	}
	r.weights.Reset()
	_ = r.gram.SolveVecTo(&r.weights, values) // a poor condition number is usual, and the error estimate judges the result
	r.logLikelihood = -(mat.Dot(values, &r.weights) + r.gram.LogDet() + float64(m)*math.Log(2*math.Pi)) / 2
	return nil
}

// correlations returns those from t to each node.
func (r *regression) correlations(t float64) []correlation {
	all := make([]correlation, len(r.nodes))
	for n, node := range r.nodes {
		all[n] = r.between(t, node)
	}
	return all
}

// addMean adds that of the k-th derivative to dst, at the time that has the given
// correlations to the nodes.
func (r *regression) addMean(dst []float64, k int, correlations []correlation) {
	for c, weight := range r.weights.RawVector().Data {
		for j := range r.conditions[c].terms {
			q := &r.conditions[c].terms[j]
			factor := weight * correlations[q.node][k][q.derivative]
			for i, v := range q.ba {
				dst[i] += factor * v
			}
		}
	}
}

// curve returns the mean of the k-th derivative.
func (r *regression) curve(k int) *defect.Curve {
	curve, correlations := defect.NewCurve(r.nodes, r.components.SymmetricDim()), make([]correlation, len(r.nodes))
	for point := range curve.Values.Rows {
		for n := range correlations {
			correlations[n] = r.lags[r.lag(point, n)]
		}
		r.addMean(curve.Values.Row(point), k, correlations)
	}
	return curve
}

// cov returns the joint covariance of the states at the given times, at amplitude 1.
func (r *regression) cov(times []float64) *mat.SymDense {
	d := r.components.SymmetricDim()
	cross, cov := mat.NewDense(len(r.conditions), len(times)*d, nil), mat.NewSymDense(len(times)*d, nil)
	for n, t := range times {
		correlations := r.correlations(t)
		for c := range r.conditions {
			for _, q := range &r.conditions[c].terms {
				floats.AddScaled(cross.RawRowView(c)[n*d:][:d], correlations[q.node][0][q.derivative], q.ba)
			}
		}
		for m, s := range times[:n+1] {
			k := r.between(t, s)[0][0]
			for i := range d * d {
				cov.SetSym(n*d+i/d, m*d+i%d, k*r.components.At(i/d, i%d))
			}
		}
	}
	blas64.Trsm(blas.Left, blas.Trans, 1, r.gram.RawU().(*mat.TriDense).RawTriangular(), cross.RawMatrix())
	cov.SymRankK(cov, -1, cross.T())
	return cov
}
