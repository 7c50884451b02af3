package problems

import (
	"math"

	"github.com/probode/probode/diffeq"
)

// The functions here take parameters, as the models of package fit do.

// PredatorPrey is Lotka and Volterra's u' = (α-βv)u, v' = (δu-γ)v.
func PredatorPrey(alpha, beta, gamma, delta float64, y0 []float64, t1 float64) diffeq.IVP {
	return diffeq.IVP{Y0: y0, T1: t1, F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1] = (alpha-beta*y[1])*y[0], (delta*y[0]-gamma)*y[1]
	}}
}

// Neuron is FitzHugh and Nagumo's V' = c(V-V³/3+R), R' = -(V-a+bR)/c from (-1, 1).
func Neuron(a, b, c, t1 float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{-1, 1}, T1: t1, F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1] = c*(y[0]-y[0]*y[0]*y[0]/3+y[1]), -(y[0]-a+b*y[1])/c
	}}
}

// Convection is Lorenz's system with the given Rayleigh number, from (-12, -5, 38).
func Convection(rho, t1 float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{-12, -5, 38}, T1: t1, F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1], dy[2] = 10*(y[1]-y[0]), rho*y[0]-y[1]-y[0]*y[2], y[0]*y[1]-8*y[2]/3
	}}
}

// PendulumOfLength swings for ten seconds from rest at 45°. The state is the
// angle and its rate.
func PendulumOfLength(metres float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{math.Pi / 4, 0}, T1: 10, F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1] = y[1], -9.81/metres*math.Sin(y[0])
	}}
}

// HodgkinHuxley is a neuron with the given conductances of sodium, potassium and
// the leak, usually 25, 7 and 0.1, that is stimulated from 10 ms to 90 ms of 100.
// The state is the voltage and the gates m, h and n.
func HodgkinHuxley(sodium, potassium, leak float64) diffeq.IVP {
	const rest = -70.0
	y0 := []float64{rest, 0, 0, 0}
	opening, closing := gateRates(rest)
	for i, a := range opening {
		y0[1+i] = a / (a + closing[i])
	}
	return diffeq.IVP{Y0: y0, T1: 100, Jumps: []diffeq.Jump{{T: 10}, {T: 90}}, F: func(dy []float64, t float64, y []float64) {
		v, m, h, n := y[0], y[1], y[2], y[3]
		dy[0] = sodium*m*m*m*h*(53-v) + potassium*n*n*n*n*(-107-v) + leak*(rest-v)
		if t >= 10 && t <= 90 {
			dy[0] += 2.52549
		}
		opening, closing := gateRates(v)
		for i, gate := range y[1:] {
			dy[1+i] = opening[i]*(1-gate) - closing[i]*gate
		}
	}}
}

func gateRates(voltage float64) (opening, closing [3]float64) {
	w := voltage + 60
	ramp := func(x, width float64) float64 {
		if x == 0 {
			return width
		}
		return x / math.Expm1(x/width)
	}
	return [3]float64{0.32 * ramp(13-w, 4), 0.128 * math.Exp((17-w)/18), 0.032 * ramp(15-w, 5)},
		[3]float64{0.28 * ramp(w-40, 5), 4 / (1 + math.Exp((40-w)/5)), 0.5 * math.Exp((10-w)/40)}
}

// Pinene is the thermal isomerisation of α-pinene over 36,420 minutes (Box,
// Hunter, MacGregor and Erjavec 1973), with five rates of about 1e-5 to 3e-4.
func Pinene(k []float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{100, 0, 0, 0, 0}, T1: 36420, F: func(dy []float64, _ float64, y []float64) {
		dy[0], dy[1], dy[3] = -(k[0]+k[1])*y[0], k[0]*y[0], k[2]*y[2]
		dy[4] = k[3]*y[2] - k[4]*y[4]
		dy[2] = k[1]*y[0] - dy[3] - dy[4]
	}}
}
