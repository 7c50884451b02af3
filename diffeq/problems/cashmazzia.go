package problems

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mathext"

	"github.com/probode/probode/diffeq"
)

// CashMazzia returns the 33 problems of Cash and Mazzia's Test Set for BVP
// Solvers, in their order, all with the parameter ε. A smaller one is harder.
// Only number 24, which is singular at zero, has a Guess.
func CashMazzia(eps float64) []BVP { return cashMazzia(func(int) float64 { return eps }) }

// CashMazziaHard is like [CashMazzia] with a small ε for each problem: mostly
// the least that Soetaert, Cash and Mazzia solve in their report on bvpSolve.
func CashMazziaHard() []BVP { return cashMazzia(func(i int) float64 { return hardEpsilon[i] }) }

var hardEpsilon = [...]float64{
	1e-3, 1e-3, 1e-3, 1e-2, 1e-3, 1e-6, 5e-4, 1e-2, 1e-2, 1e-2, 1e-4,
	1e-4, 1e-4, 1e-4, 3e-3, 0.0121, 1e-5, 1e-2, 5e-3, 1e-2, 1e-2, 1e-2,
	0.05, 1e-2, 1e-3, 5e-3, 5e-3, 5e-3, 5e-3, 1e-2, 1e-2, 1e-4, 1e-3,
}

func cashMazzia(eps func(index int) float64) []BVP {
	all := make([]BVP, len(hardEpsilon))
	for i := range all {
		e := eps(i)
		all[i] = append(append(linearSet(e), nonlinearSet(e)...), beam(e), channel(e), swirl(e))[i]
		all[i].Name = "Cash–Mazzia " + strconv.Itoa(i+1)
	}
	return all
}

func cosPi(x float64) float64 { return math.Cos(math.Pi * x) }

// linearSet returns problems 1 to 18.
func linearSet(e float64) []BVP {
	const pi = math.Pi
	exp, s, k := math.Exp, math.Sqrt(e), 1+e*pi*pi
	piSin := func(x float64) float64 { return pi * math.Sin(pi*x) }
	erf := func(x float64) float64 { return math.Erf(x / math.Sqrt(2*e)) }
	corner := func(x float64) float64 { return x*erf(x) + math.Sqrt(2*e/pi)*exp(-x*x/(2*e)) }
	layer := func(x float64) float64 { return (exp((x-1)/s) - exp(-(x+3)/s)) / (1 - exp(-4/s)) }
	drift := func(_, _, dy float64) float64 { return -dy / e }
	forced := func(x, y, _ float64) float64 { return (y - k*cosPi(x)) / e }
	return []BVP{
		solvedBy(0, 1, func(x float64) float64 { return (exp(-x/s) - exp((x-2)/s)) / (1 - exp(-2/s)) },
			func(_, y, _ float64) float64 { return y / e }),
		solvedBy(0, 1, func(x float64) float64 { return (1 - exp((x-1)/e)) / (1 - exp(-1/e)) },
			func(_, _, dy float64) float64 { return dy / e }),
		solvedBy(-1, 1, cosPi, func(x, y, dy float64) float64 { c := cosPi(x); return (y - k*c - (2+c)*(dy+piSin(x))) / e }),
		solvedBy(-1, 1, func(x float64) float64 { return exp(x-1) + exp(-(1+e)*(1+x)/e) },
			func(_, y, dy float64) float64 { return ((1+e)*y - dy) / e }),
		solvedBy(-1, 1, cosPi, func(x, y, dy float64) float64 { return (y - k*cosPi(x) + x*(dy+piSin(x))) / e }),
		solvedBy(-1, 1, func(x float64) float64 { return cosPi(x) + erf(x)/erf(1) },
			func(x, _, dy float64) float64 { return -pi*pi*cosPi(x) - x*(dy+piSin(x))/e }),
		solvedBy(-1, 1, func(x float64) float64 { return cosPi(x) + x + corner(x)/corner(1) },
			func(x, y, dy float64) float64 { return (y - k*cosPi(x) - x*(dy+piSin(x))) / e }),
		solvedBy(0, 1, func(x float64) float64 { return (2 - exp(-1/e) - exp(-x/e)) / (1 - exp(-1/e)) }, drift),
		solvedBy(-1, 1, func(x float64) float64 { return 1 / (e + x*x) },
			func(x, y, dy float64) float64 { return -(4*x*dy + 2*y) / (e + x*x) }),
		solvedBy(-1, 1, func(x float64) float64 { return 1 + erf(x)/erf(1) },
			func(x, _, dy float64) float64 { return -x * dy / e }),
		solvedBy(-1, 1, cosPi, forced),
		solvedBy(-1, 1, func(x float64) float64 { return cosPi(x) + layer(x) }, forced),
		solvedBy(-1, 1, func(x float64) float64 { return cosPi(x) + layer(-x) }, forced),
		solvedBy(-1, 1, func(x float64) float64 { return cosPi(x) + layer(x) + layer(-x) }, forced),
		airy(e),
		solvedBy(0, 1, func(x float64) float64 { return math.Sin(pi * x / (2 * s)) },
			func(_, y, _ float64) float64 { return -pi * pi * y / (4 * e) }),
		solvedBy(-0.1, 0.1, func(x float64) float64 { return x / math.Sqrt(e+x*x) },
			func(x, y, _ float64) float64 { return -3 * e * y / ((e + x*x) * (e + x*x)) }),
		solvedBy(0, 1, func(x float64) float64 { return exp(-x / e) }, drift),
	}
}

// airy is problem 15. Its equation is solved by Ai(z), and by both parts of
// Ai(ωz) for a cube root ω of 1.
func airy(e float64) BVP {
	c, omega := 1/math.Cbrt(e), complex(-0.5, math.Sqrt(3)/2)
	u := func(x float64) float64 { return real(mathext.AiryAi(complex(c*x, 0))) }
	v := func(x float64) float64 { return real(mathext.AiryAi(omega * complex(c*x, 0))) }
	p := dirichlet(-1, 1, 1, 1, func(x, y, _ float64) float64 { return x * y / e })
	p.Exact = func(x float64) float64 { return ((v(1)-v(-1))*u(x) + (u(-1)-u(1))*v(x)) / (u(-1)*v(1) - u(1)*v(-1)) }
	return p
}

// nonlinearSet returns problems 19 to 30.
func nonlinearSet(e float64) []BVP {
	exp, s := math.Exp, math.Sqrt(e)
	logCosh := func(z float64) float64 { return math.Abs(z) + math.Log1p(exp(-2*math.Abs(z))) - math.Ln2 }
	lagerstrom := func(ya, yb float64) BVP {
		return dirichlet(0, 1, ya, yb, func(_, y, dy float64) float64 { return y * (1 - dy) / e })
	}
	nozzle := dirichlet(0, 1, 0.9129, 0.375, func(x, y, dy float64) float64 {
		area := 1 + x*x
		return ((1.2-2*e*x)*y*dy - dy/y - 2*x/area*(1-0.2*y*y)) / (e * area * y)
	})
	nozzle.Guess = func(y []float64, _ float64) { y[0], y[1] = 0.5, 0.5 }
	return []BVP{
		dirichlet(0, 1, 0, 0, func(x, y, dy float64) float64 {
			return exp(y) * (math.Pi/2*math.Sin(math.Pi*x/2)*exp(y) - dy) / e
		}),
		solvedBy(0, 1, func(x float64) float64 { return 1 + e*logCosh((x-0.745)/e) },
			func(_, _, dy float64) float64 { return (1 - dy*dy) / e }),
		solvedBy(0, 1, func(x float64) float64 { return exp(-x / s) },
			func(x, y, _ float64) float64 { return (y + y*y - exp(-2*x/s)) / e }),
		dirichlet(0, 1, 0, 0.5, func(_, y, dy float64) float64 { return -(dy + y*y) / e }),
		dirichlet(0, 1, 0, 1, func(_, y, _ float64) float64 { return math.Sinh(y/e) / e }),
		nozzle,
		lagerstrom(-1.0/3, 1.0/3), lagerstrom(1, -1.0/3), lagerstrom(1, 1.0/3),
		lagerstrom(1, 1.5), lagerstrom(0, 1.5), lagerstrom(-7.0/6, 1.5),
	}
}

// beam is problem 31: the deflection, the angle, the moment and the shear.
func beam(e float64) BVP {
	return BVP{BVP: diffeq.BVP{
		Dim: 4, T1: 1,
		F: func(dy []float64, _ float64, y []float64) {
			sin, cos := math.Sincos(y[1])
			dy[0], dy[1], dy[2], dy[3] = sin, y[2], -y[3]/e, ((y[0]-1)*cos-y[2]*(1+e*y[3]*sin)/cos)/e
		},
		BC: func(res, y0, y1 []float64) { res[0], res[1], res[2], res[3] = y0[0], y0[2], y1[0], y1[2] },
	}}
}

// channel is problem 32, of fourth order.
func channel(e float64) BVP {
	return BVP{BVP: diffeq.BVP{
		Dim: 4, T1: 1,
		F: func(dy []float64, _ float64, y []float64) {
			dy[0], dy[1], dy[2], dy[3] = y[1], y[2], y[3], (y[1]*y[2]-y[0]*y[3])/e
		},
		BC: func(res, y0, y1 []float64) { res[0], res[1], res[2], res[3] = y0[0], y0[1], y1[0]-1, y1[1] },
	}}
}

// swirl is problem 33, the flow between two discs: y and y', then z and three
// of its derivatives.
func swirl(e float64) BVP {
	return BVP{BVP: diffeq.BVP{
		Dim: 6, T1: 1,
		F: func(dy []float64, _ float64, y []float64) {
			dy[0], dy[1] = y[1], (y[0]*y[3]-y[2]*y[1])/e
			dy[2], dy[3], dy[4], dy[5] = y[3], y[4], y[5], -(y[2]*y[5]+y[0]*y[1])/e
		},
		BC: func(res, y0, y1 []float64) {
			res[0], res[1], res[2] = y0[0]+1, y0[2], y0[3]
			res[3], res[4], res[5] = y1[0]-1, y1[2], y1[3]
		},
	}}
}
