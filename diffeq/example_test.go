package diffeq_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
)

func ExampleSolve() {
	decay := func(dy []float64, _ float64, y []float64) { dy[0] = -y[0] }
	sol, err := diffeq.Solve(context.Background(), diffeq.IVP{F: decay, Y0: []float64{1}, T1: 2}, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := sol.At(1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("y(1) = %.6f, within two standard deviations of 1/e: %v\n", p.Mean[0], math.Abs(p.Mean[0]-1/math.E) < 2*p.StdDev[0])
	// Output: y(1) = 0.367879, within two standard deviations of 1/e: true
}

// A tolerance on the answer, where one on each step would be amplified.
func ExampleSolve_globalTol() {
	orbit := problems.Kepler(0.9)
	sol, err := diffeq.Solve(context.Background(), orbit.IVP, &diffeq.Settings{GlobalTol: 1e-6})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f\n", sol.Final().Mean[0])
	// Output: 0.10000
}

// A dose every eight hours, and the time at which the level first falls to 0.5.
func ExampleJump() {
	p := diffeq.IVP{Y0: []float64{0}, T1: 24, F: func(dy []float64, _ float64, y []float64) { dy[0] = -0.1 * y[0] }}
	for hour := 0.0; hour < 24; hour += 8 {
		p.Jumps = append(p.Jumps, diffeq.Jump{T: hour, Action: func(y []float64) { y[0]++ }})
	}
	p.Events = []diffeq.Event{{G: func(_ float64, y []float64) float64 { return y[0] - 0.5 }, Direction: -1}}
	sol, err := diffeq.Solve(context.Background(), p, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f at the end; 0.5 after %.3f hours\n", sol.Final().Mean[0], sol.Crossings()[0].T)
	// Output: 0.7419 at the end; 0.5 after 6.931 hours
}

func ExampleDDE() {
	sol, err := diffeq.Solve(context.Background(), diffeq.DDE{
		F:    func(dy []float64, _ float64, _ []float64, lagged [][]float64) { dy[0] = -lagged[0][0] },
		Lags: []float64{1}, Y0: []float64{1}, T1: 3,
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", sol.Final().Mean[0])
	// Output: -0.166667
}

// A host that switches a heater once a tick.
func ExampleStepper() {
	var heat float64
	room, err := diffeq.NewStepper(diffeq.IVP{Y0: []float64{15}, T1: math.Inf(1), F: func(dy []float64, _ float64, y []float64) {
		dy[0] = heat - (y[0]-10)/5
	}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for tick := 1; tick <= 100; tick++ {
		if heat = 0; room.Point().Mean[0] < 20 {
			heat = 4
		}
		room.Restart()
		if err := room.AdvanceTo(context.Background(), float64(tick)/10); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.0f degrees\n", room.Point().Mean[0])
	// Output: 20 degrees
}
