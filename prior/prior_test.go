package prior_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/prior"
)

func discretize(p prior.Process, h float64) (transition, noise, covariance *mat.Dense) {
	n := p.Derivatives() + 1
	transition, noise, covariance = mat.NewDense(n, n, nil), mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)
	p.Discretize(transition, noise, h)
	covariance.Mul(noise, noise.T())
	return transition, noise, covariance
}

func factorial(n int) float64 { return math.Gamma(float64(n + 1)) }

func scalarRate(order int, rate float64) prior.IOUP {
	return prior.IOUP{Order: order, Rate: mat.NewDiagDense(1, []float64{rate})}
}

func TestIWPAndItsLimits(t *testing.T) {
	for q := 1; q <= prior.MaxOrder; q++ {
		for _, p := range []prior.Process{prior.IWP{Order: q}, scalarRate(q, 0), prior.Matern{Order: q, LengthScale: 1e30}} {
			transition, noise, covariance := discretize(p, 0.3)
			for i := range q + 1 {
				require.Positive(t, noise.At(i, i))
				for j := i; j <= q; j++ {
					require.InEpsilon(t, factorial(j)/factorial(i)/factorial(j-i), transition.At(i, j), 1e-13)
					want := 1 / (float64(2*q+1-i-j) * factorial(q-i) * factorial(q-j) * factorial(i) * factorial(j))
					require.InEpsilon(t, want, covariance.At(i, j), 1e-12, "%T of order %d", p, q)
				}
			}
		}
	}
}

// The last two derivatives are an Ornstein–Uhlenbeck process and its integral.
func TestIOUPAgainstItsClosedForm(t *testing.T) {
	for _, z := range []float64{3, -0.7, -30, -1e3, -1e6} {
		for _, q := range []int{1, 3, 6} {
			transition, _, covariance := discretize(scalarRate(q, z), 1)
			once, twice, scale := math.Expm1(z)/z, math.Expm1(2*z)/(2*z), factorial(q)*factorial(q)
			order := float64(q)
			require.InDelta(t, math.Exp(z), transition.At(q, q), 1e-13*math.Exp(max(z, 0)))
			require.InEpsilon(t, order*once, transition.At(q-1, q), 1e-12)
			require.InEpsilon(t, twice, scale*covariance.At(q, q), 1e-12)
			require.InEpsilon(t, order*(twice-once)/z, scale*covariance.At(q, q-1), 1e-9)
			require.InEpsilon(t, order*order*(twice-2*once+1)/(z*z), scale*covariance.At(q-1, q-1), 1e-12)
		}
	}
}

// After a long step all is forgotten, and the variance is the stationary one.
func TestMaternIsStationary(t *testing.T) {
	const h = 100
	transition, _, covariance := discretize(prior.Matern{Order: 1, LengthScale: 2}, h)
	require.Less(t, mat.Norm(transition, 1), 1e-30)
	require.InEpsilon(t, 1/(4*math.Pow(math.Sqrt(3)/2, 3)), h*h*h*covariance.At(0, 0), 1e-12)
}

// However stiff the rate, the lower derivatives are integrated exactly.
func TestDoublingsKeepTheUnitDiagonal(t *testing.T) {
	for order := 1; order <= prior.MaxOrder; order++ {
		transition, _, _ := discretize(prior.IOUP{Order: order, Rate: mat.NewDense(1, 1, []float64{-1})}, 1e16)
		for k := range order {
			require.InDelta(t, 1, transition.At(k, k), 1e-15, "order %d", order)
		}
	}
}
