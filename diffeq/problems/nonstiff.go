package problems

import (
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
)

// LotkaVolterra is a predator and its prey, over about three cycles.
func LotkaVolterra() IVP {
	return IVP{Name: "lotka", End: []float64{1.026344767575, 0.909691078136}, IVP: PredatorPrey(1.5, 1, 3, 1, []float64{1, 1}, 10)}
}

// FitzHughNagumo is a spiking neuron.
func FitzHughNagumo() IVP {
	return IVP{Name: "fhn", End: []float64{1.896941801015, 0.304481036895}, IVP: Neuron(0.2, 0.2, 3, 20)}
}

// Lorenz is Lorenz's chaotic system of 1963.
func Lorenz() IVP {
	return IVP{Name: "lorenz", IVP: Convection(28, 20)}
}

// Lorenz96 is a ring of n ≥ 4 weather variables, just off its equilibrium.
func Lorenz96(n int) IVP {
	y0 := slices.Repeat([]float64{8}, n)
	y0[0] = 8.01
	return IVP{Name: "lorenz96", IVP: diffeq.IVP{
		Y0: y0, T1: 1,
		F: func(dy []float64, _ float64, y []float64) {
			twoBack, oneBack, here := y[n-2], y[n-1], y[0]
			for i, ahead := range y[1:len(dy)] {
				dy[i] = (ahead-twoBack)*oneBack - here + 8
				twoBack, oneBack, here = oneBack, here, ahead
			}
			dy[n-1] = (y[0]-twoBack)*oneBack - here + 8
		},
		JacDiagonal: func(diag []float64, _ float64, _ []float64) {
			for i := range diag {
				diag[i] = -1
			}
		},
	}}
}

// Pleiades is seven stars in a plane, with several near collisions. The state
// is their x, their y, and the velocities in the same order.
func Pleiades() IVP {
	return IVP{
		Name: "pleiades",
		IVP: diffeq.IVP{
			T1: 3,
			Y0: []float64{
				3, 3, -1, -3, 2, -2, 2, 3, -3, 2, 0, 0, -4, 4,
				0, 0, 0, 0, 0, 1.75, -1.5, 0, 0, 0, -1.25, 1, 0, 0,
			},
			F: func(dy []float64, _ float64, y []float64) {
				copy(dy, y[14:])
				gravity(dy[14:], y[:14])
			},
		},
		End: []float64{
			0.37061391440, 3.23728409206, -3.22255903242, 0.65970914558, 0.34255817072, 1.56217210140, -0.70030929222,
			-3.94343758552, -3.27138097397, 5.22508184346, -2.59061243498, 1.19821369339, -0.24296823449, 1.09144924043,
			3.41700380631, 1.35458450163, -2.59006559781, 2.02505373471, -1.15581510016, -0.80729881702, 0.59523963542,
			-3.74124496124, 0.37734596858, 0.93868588696, 0.36679222272, -0.34740463538, 2.34491544818, -1.94702043426,
		},
	}
}

// PleiadesSecondOrder is Pleiades as fourteen equations of second order.
func PleiadesSecondOrder() diffeq.SecondOrderIVP {
	p := Pleiades()
	return diffeq.SecondOrderIVP{Y0: p.Y0[:14], DY0: p.Y0[14:], T1: p.T1, F: func(ddy []float64, _ float64, y, _ []float64) { gravity(ddy, y) }}
}

// gravity writes the accelerations of bodies of masses 1, 2, ... in a plane.
func gravity(acceleration, position []float64) {
	n := len(position) / 2
	x, y, ax, ay := position[:n], position[n:], acceleration[:n], acceleration[n:]
	clear(acceleration)
	for i := range n {
		for j := range i {
			dx, dy := x[j]-x[i], y[j]-y[i]
			square := dx*dx + dy*dy
			pull := 1 / (square * math.Sqrt(square))
			ax[i] += float64(j+1) * pull * dx
			ay[i] += float64(j+1) * pull * dy
			ax[j] -= float64(i+1) * pull * dx
			ay[j] -= float64(i+1) * pull * dy
		}
	}
}

// Logistic is y' = 3y(1-y) from 0.1.
func Logistic() IVP {
	return IVP{
		Name:  "logistic",
		IVP:   diffeq.IVP{Y0: []float64{0.1}, T1: 3, F: func(dy []float64, _ float64, y []float64) { dy[0] = 3 * y[0] * (1 - y[0]) }},
		Exact: func(y []float64, t float64) { y[0] = 1 / (1 + 9*math.Exp(-3*t)) },
	}
}

// Oscillator is the harmonic oscillator over about five periods.
func Oscillator() IVP {
	return IVP{
		Name:  "oscillator",
		IVP:   diffeq.IVP{Y0: []float64{1, 0}, T1: 30, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], -y[0] }},
		Exact: func(y []float64, t float64) { y[0], y[1] = math.Cos(t), -math.Sin(t) },
	}
}

// RigidBody is Euler's equations for a free rigid body.
func RigidBody() IVP {
	return IVP{Name: "rigidbody", IVP: diffeq.IVP{
		Y0: []float64{1, 0, 0.9}, T1: 20,
		F: func(dy []float64, _ float64, y []float64) {
			dy[0], dy[1], dy[2] = -2*y[1]*y[2], 1.25*y[0]*y[2], -0.5*y[0]*y[1]
		},
	}}
}

// Kepler is three turns of an orbit with the given eccentricity. The state is
// the position, then the velocity.
func Kepler(eccentricity float64) IVP {
	y0 := []float64{1 - eccentricity, 0, 0, math.Sqrt((1 + eccentricity) / (1 - eccentricity))}
	return IVP{Name: "kepler", End: slices.Clone(y0), IVP: diffeq.IVP{
		Y0: y0, T1: 6 * math.Pi,
		F: func(dy []float64, _ float64, y []float64) {
			square := y[0]*y[0] + y[1]*y[1]
			pull := -1 / (square * math.Sqrt(square))
			dy[0], dy[1], dy[2], dy[3] = y[2], y[3], pull*y[0], pull*y[1]
		},
	}}
}

// HenonHeilesEnergy is what HenonHeiles conserves.
func HenonHeilesEnergy(y []float64) float64 {
	return (y[0]*y[0]+y[1]*y[1]+y[2]*y[2]+y[3]*y[3])/2 + y[0]*y[0]*y[1] - y[1]*y[1]*y[1]/3
}

// HenonHeiles is a star in a galaxy's potential. The state is the position,
// then the velocity.
func HenonHeiles() IVP {
	return IVP{Name: "henonheiles", IVP: diffeq.IVP{
		Y0: []float64{0, 0.1, 0.5, 0}, T1: 100,
		F: func(dy []float64, _ float64, y []float64) {
			dy[0], dy[1], dy[2], dy[3] = y[2], y[3], -y[0]-2*y[0]*y[1], y[1]*y[1]-y[1]-y[0]*y[0]
		},
	}}
}
