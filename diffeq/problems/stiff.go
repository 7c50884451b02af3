package problems

import (
	"math"

	"github.com/probode/probode/diffeq"
)

// VanDerPol is a relaxation oscillator with the stiffness μ. Its End is known
// for μ = 1e5.
func VanDerPol(mu float64) IVP {
	p := IVP{Name: "vdp", IVP: diffeq.IVP{
		Y0: []float64{2, 0}, T1: 6.3,
		F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], mu*((1-y[0]*y[0])*y[1]-y[0]) },
	}}
	if mu == 1e5 {
		p.End = []float64{-1.431732120232, 1.363704366900}
	}
	return p
}

// Robertson is three reactions whose rates span nine orders of magnitude.
func Robertson() IVP {
	return IVP{Name: "rober", End: []float64{0.0178659211421, 7.274751468436e-8, 0.9821340061104}, IVP: diffeq.IVP{
		Y0: []float64{1, 0, 0}, T1: 1e5,
		F: func(dy []float64, _ float64, y []float64) {
			a, b, c := 0.04*y[0], 1e4*y[1]*y[2], 3e7*y[1]*y[1]
			dy[0], dy[1], dy[2] = b-a, a-b-c, c
		},
	}}
}

// Oregonator is the oscillating Belousov–Zhabotinsky reaction.
func Oregonator() IVP {
	return IVP{Name: "orego", End: []float64{1.000814870319, 1228.178521550, 132.0554942847}, IVP: diffeq.IVP{
		Y0: []float64{1, 2, 3}, T1: 360,
		F: func(dy []float64, _ float64, y []float64) {
			dy[0] = 77.27 * (y[1] + y[0]*(1-8.375e-6*y[0]-y[1]))
			dy[1] = (y[2] - (1+y[0])*y[1]) / 77.27
			dy[2] = 0.161 * (y[0] - y[2])
		},
	}}
}

// HIRES is eight reactants in a plant's response to light.
func HIRES() IVP {
	return IVP{
		Name: "hires",
		IVP: diffeq.IVP{
			Y0: []float64{1, 0, 0, 0, 0, 0, 0, 0.0057}, T1: 321.8122,
			F: func(dy []float64, _ float64, y []float64) {
				binding := 280 * y[5] * y[7]
				dy[0] = -1.71*y[0] + 0.43*y[1] + 8.32*y[2] + 0.0007
				dy[1] = 1.71*y[0] - 8.75*y[1]
				dy[2] = -10.03*y[2] + 0.43*y[3] + 0.035*y[4]
				dy[3] = 8.32*y[1] + 1.71*y[2] - 1.12*y[3]
				dy[4] = -1.745*y[4] + 0.43*y[5] + 0.43*y[6]
				dy[5] = -binding + 0.69*y[3] + 1.71*y[4] - 0.43*y[5] + 0.69*y[6]
				dy[6] = binding - 1.81*y[6]
				dy[7] = -dy[6]
			},
		},
		End: []float64{
			7.37131257333e-4, 1.44248572632e-4, 5.8887297410e-5, 1.175651343283e-3,
			2.386356198831e-3, 6.238968252742e-3, 2.849998395186e-3, 2.850001604814e-3,
		},
	}
}

// ProtheroRobinson is y' = λ(y - sin t) + cos t, whose solution is sin t
// however stiff λ makes it.
func ProtheroRobinson(lambda float64) IVP {
	return IVP{
		Name: "prothero",
		IVP: diffeq.IVP{Y0: []float64{0}, T1: 10, F: func(dy []float64, t float64, y []float64) {
			dy[0] = lambda*(y[0]-math.Sin(t)) + math.Cos(t)
		}},
		Exact: func(y []float64, t float64) { y[0] = math.Sin(t) },
	}
}
