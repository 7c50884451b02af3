package problems

import (
	"math"

	"github.com/probode/probode/diffeq"
)

// Brusselator is Hairer and Wanner's reaction and diffusion on a line, on the
// given number of points. The state is u and v at each point in turn.
func Brusselator(points int) IVP {
	y0, diffusion := make([]float64, 2*points), float64((points+1)*(points+1))/50
	for i := range points {
		y0[2*i], y0[2*i+1] = 1+math.Sin(2*math.Pi*float64(i+1)/float64(points+1)), 3
	}
	return IVP{Name: "brusselator", IVP: diffeq.IVP{
		Y0: y0, T1: 10, Bandwidth: 2,
		F: func(dy []float64, _ float64, y []float64) {
			uLeft, vLeft, u, v := 1.0, 3.0, y[0], y[1]
			for i := 0; i < len(y); i += 2 {
				uRight, vRight := 1.0, 3.0
				if i+3 < len(y) {
					uRight, vRight = y[i+2], y[i+3]
				}
				dy[i] = 1 + u*u*v - 4*u + diffusion*(uLeft-2*u+uRight)
				dy[i+1] = 3*u - u*u*v + diffusion*(vLeft-2*v+vRight)
				uLeft, vLeft, u, v = u, v, uRight, vRight
			}
		},
	}}
}

// AllenCahn is u_t = Δu/100 + u - u³ on the unit square, on side×side cells with
// no flux through the edges. Regions of ±1 form, and their borders straighten.
func AllenCahn(side int) IVP {
	y0, diffusion := make([]float64, side*side), float64(side*side)/100
	for n := range y0 {
		x, y := (float64(n%side)+0.5)/float64(side), (float64(n/side)+0.5)/float64(side)
		y0[n] = 0.5*math.Cos(2*math.Pi*x)*math.Cos(math.Pi*y) + 0.3*math.Cos(3*math.Pi*x*y)
	}
	return IVP{Name: "allencahn", IVP: diffeq.IVP{
		Y0: y0, T1: 5,
		F: func(dy []float64, _ float64, y []float64) {
			for i := range side {
				above, row, below := y[max(i-1, 0)*side:][:side], y[i*side:][:side], y[min(i+1, side-1)*side:][:side]
				for j, u := range row {
					dy[i*side+j] = diffusion*(above[j]+below[j]+row[max(j-1, 0)]+row[min(j+1, side-1)]-4*u) + u - u*u*u
				}
			}
		},
	}}
}
