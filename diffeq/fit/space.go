package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/scoring"
)

// A space is where a sampler moves. It has a coordinate without bounds for each
// free variable: the logarithm of the distance from one bound, or the logit
// between two.
type space struct {
	*task
	free []int
}

// fromCoordinate returns the variable and its derivative by the coordinate.
func fromCoordinate(v scoring.Variable, z float64) (x, slope float64) {
	switch low, high := finite(v.Min), finite(v.Max); {
	case v.Log || !low && !high:
		return z, 1
	case !high:
		return v.Min + math.Exp(z), math.Exp(z)
	case !low:
		return v.Max - math.Exp(-z), math.Exp(-z)
	}
	share := 1 / (1 + math.Exp(-z))
	return v.Clamp(v.Min + (v.Max-v.Min)*share), (v.Max - v.Min) * share / (1 + math.Exp(z))
}

func toCoordinate(v scoring.Variable, x float64) (z float64) {
	if v.Log || !finite(v.Min) && !finite(v.Max) {
		return x
	}
	if finite(v.Min) {
		z += math.Log(x - v.Min)
	}
	if finite(v.Max) {
		z -= math.Log(v.Max - x)
	}
	return z
}

func (s space) variables(z []float64) []float64 {
	x := slices.Clone(s.start)
	for i, j := range s.free {
		x[j], _ = fromCoordinate(s.task.variables[j], z[i])
	}
	return x
}

// point returns the coordinates of x, moved off any bound by about a standard
// error. The information may be nil.
func (s space) point(x []float64, information *mat.SymDense) []float64 {
	z := make([]float64, len(s.free))
	for i, j := range s.free {
		v, value := s.task.variables[j], x[j]
		margin := min(v.Scale, v.Max-v.Min) / 10
		if v.Log {
			margin = 0.1
		}
		if information != nil {
			margin = min(margin, 1/math.Sqrt(information.At(j, j)))
		}
		switch value {
		case v.Min:
			value += margin
		case v.Max:
			value -= margin
		}
		z[i] = toCoordinate(v, value)
	}
	return z
}

// logPrior is the prior's density over the coordinates, but for a constant.
func (s space) logPrior(z []float64) (sum float64) {
	for i, j := range s.free {
		v := s.task.variables[j]
		x, slope := fromCoordinate(v, z[i])
		switch sum += math.Log(slope); {
		case !finite(x) || x < v.Min:
			return math.Inf(-1)
		case v.Log:
			sum += x - math.Exp(x)/v.Scale
		case s.Params[j].Prior != nil:
			sum += s.Params[j].Prior.LogProb(x)
		}
	}
	if !finite(sum) {
		return math.Inf(-1)
	}
	return sum
}

// covariance returns a guess at the posterior's about z, from the information of
// so many copies of the data, which may be nil, and the curvature of the prior.
func (s space) covariance(z []float64, information *mat.SymDense, copies float64) *mat.SymDense {
	n := len(z)
	precision, diagonal, slopes := mat.NewSymDense(n, nil), mat.NewSymDense(n, nil), make([]float64, n)
	for a, i := range s.free {
		v, size := s.task.variables[i], 1.0
		if !v.Log && !finite(v.Min) && !finite(v.Max) {
			size = max(v.Scale, math.Abs(z[a]))
		}
		if information == nil {
			size /= 10
		}
		_, slopes[a] = fromCoordinate(v, z[a])
		for b := 0; b <= a && information != nil; b++ {
			precision.SetSym(a, b, copies*information.At(i, s.free[b])*slopes[a]*slopes[b])
		}
		up, down, probe := slices.Clone(z), slices.Clone(z), 1e-3*size
		up[a], down[a] = z[a]+probe, z[a]-probe
		curvature := (2*s.logPrior(z) - s.logPrior(up) - s.logPrior(down)) / (probe * probe)
		if !positive(curvature) {
			curvature = 0
		}
		precision.SetSym(a, a, (1+1e-9)*precision.At(a, a)+max(curvature, 1/(size*size)))
		diagonal.SetSym(a, a, 1/precision.At(a, a))
	}
	cov, flat := scoring.Invert(precision, indices(n))
	if slices.Contains(flat, true) {
		return diagonal
	}
	return cov
}
