package problems

import (
	"math"

	"github.com/probode/probode/diffeq"
)

// BouncingBall is a ball dropped from 50 m that keeps 0.8 of its speed at each
// bounce. The state is its height and velocity. The bounces pile up at t = 28.749445.
func BouncingBall() diffeq.IVP {
	return diffeq.IVP{
		Y0: []float64{50, 0}, T1: 15,
		F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], -9.8 },
		Events: []diffeq.Event{{
			G: func(_ float64, y []float64) float64 { return y[0] }, Direction: -1,
			Action: func(_ float64, y []float64) bool {
				y[1] *= -0.8
				return false
			},
		}},
	}
}

// MackeyGlass is the count of blood cells under delayed feedback. It is chaotic.
func MackeyGlass() diffeq.DDE {
	return diffeq.DDE{
		Lags: []float64{17}, Y0: []float64{1.2}, T1: 300,
		F: func(dy []float64, _ float64, y []float64, lagged [][]float64) {
			dy[0] = 0.2*lagged[0][0]/(1+math.Pow(lagged[0][0], 10)) - 0.1*y[0]
		},
	}
}

// JAKSTAT is the signalling pathway of Swameye and others (2003), over an hour:
// STAT is phosphorylated by an active receptor, pairs up, enters the nucleus and
// returns after the lag. rates are k1 to k4, and total is the first amount.
func JAKSTAT(rates [4]float64, lag, total float64, receptor func(t float64) float64) diffeq.DDE {
	return diffeq.DDE{
		Lags: []float64{lag}, Y0: []float64{total, 0, 0, 0}, T1: 60,
		F: func(du []float64, t float64, u []float64, lagged [][]float64) {
			activated, paired := rates[0]*u[0]*receptor(t), rates[1]*u[1]*u[1]
			entered, returned := rates[2]*u[2], rates[3]*lagged[0][3]
			du[0], du[1], du[2], du[3] = 2*returned-activated, activated-paired, paired/2-entered, entered-returned
		},
	}
}
