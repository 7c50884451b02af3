package diffeq_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/internal/reference"
)

// A trial is a problem on which the error bars are measured.
type trial struct {
	problems.IVP
	stiff bool
	kinks []float64 // known to the reference only
	scale float64   // of the smallest component, if that is far from 1
	truth func() *truth
}

// truth is the solution at random times, and how far it may itself be wrong.
type truth struct {
	times            []float64
	values, accuracy [][]float64
}

func named(name string, p problems.IVP, end float64) problems.IVP {
	p.Name, p.T1 = name, end
	return p
}

func custom(name string, end float64, y0 []float64, f diffeq.Func) problems.IVP {
	return problems.IVP{Name: name, IVP: diffeq.IVP{F: f, Y0: y0, T1: end}}
}

// tuningTrials are those on which the method's constants were chosen.
func tuningTrials() []*trial {
	return []*trial{
		{IVP: problems.LotkaVolterra()},
		{IVP: problems.FitzHughNagumo()},
		{IVP: problems.Logistic()},
		{IVP: problems.Oscillator()},
		{IVP: problems.Kepler(0.6)},
		{IVP: problems.Pleiades()},
		{IVP: problems.Lorenz()},
		{IVP: named("lorenz60", problems.Lorenz(), 60)},
		{IVP: problems.VanDerPol(1e5), stiff: true},
		{IVP: problems.Robertson(), stiff: true, scale: 1e-3},
		{IVP: problems.HIRES(), stiff: true},
		{IVP: problems.ProtheroRobinson(-1e4), stiff: true},
		{IVP: custom("decay", 30, []float64{1}, func(dy []float64, _ float64, y []float64) { dy[0] = -y[0] })},
		{IVP: custom("chirp", 8, []float64{0}, func(dy []float64, t float64, y []float64) { dy[0] = math.Cos(t*t) - y[0]/2 })},
		{IVP: custom("scales", 1, []float64{1e9, 1e-12}, func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = -y[0], -10*y[1] }), scale: 1e-15},
		{IVP: custom("switch", 3, []float64{1}, func(dy []float64, t float64, y []float64) {
			if dy[0] = -y[0]; t > 0.7 {
				dy[0] += 2
			}
		}), kinks: []float64{0.7}},
	}
}

// heldOutTrials were first run after the constants had been fixed.
func heldOutTrials() []*trial {
	return []*trial{
		{IVP: problems.RigidBody()},
		{IVP: problems.HenonHeiles()},
		{IVP: named("lorenz96", problems.Lorenz96(10), 8)},
		{IVP: problems.Oregonator(), stiff: true},
		{IVP: problems.FisherKPP().IVP, stiff: true},
		{IVP: named("vdp30", problems.VanDerPol(30), 10), stiff: true},
		{IVP: custom("duffing", 80, []float64{1, 0}, func(dy []float64, t float64, y []float64) {
			dy[0], dy[1] = y[1], y[0]-y[0]*y[0]*y[0]-0.3*y[1]+0.5*math.Cos(1.2*t)
		})},
		{IVP: custom("epidemic", 150, []float64{1e7, 1, 0}, func(dy []float64, _ float64, y []float64) {
			dy[0], dy[1], dy[2] = -4e-8*y[0]*y[1], 4e-8*y[0]*y[1]-0.1*y[1], 0.1*y[1]
		})},
		{IVP: custom("flame", 2000, []float64{1e-3}, func(dy []float64, _ float64, y []float64) { dy[0] = y[0] * y[0] * (1 - y[0]) }), stiff: true},
		{IVP: custom("rectifier", 9, []float64{0, 0}, func(dy []float64, t float64, y []float64) {
			dy[0], dy[1] = y[1], math.Abs(math.Sin(t))-4*y[0]-y[1]/5
		}), kinks: []float64{math.Pi, 2 * math.Pi}},
	}
}

var trials = sync.OnceValue(func() []*trial {
	all := slices.Concat(tuningTrials(), heldOutTrials())
	for _, p := range all {
		if p.scale == 0 {
			p.scale = 1
		}
		p.truth = sync.OnceValue(p.findTruth)
	}
	return all
})

// findTruth solves twice, on different steps. The largest difference among
// neighbouring times stands for the accuracy.
func (p *trial) findTruth() *truth {
	rng := rand.New(rand.NewPCG(7, 7))
	t := &truth{times: make([]float64, 200)}
	for i := range t.times {
		t.times[i] = p.T1 * (float64(i) + rng.Float64()) / float64(len(t.times))
	}
	stops := slices.Concat(t.times, p.kinks)
	slices.Sort(stops)
	run := func(tolerance float64, stops []float64) (values [][]float64) {
		path, err := reference.Solver{F: p.F, Tolerance: tolerance, Floor: 1e-3 * p.scale, NotStiff: !p.stiff}.Solve(p.Y0, 0, stops)
		if err != nil {
			panic(err)
		}
		for _, time := range t.times {
			values = append(values, path[slices.Index(stops, time)])
		}
		return values
	}
	t.values = run(1e-14, stops)
	for _, time := range t.times {
		stops = append(stops, time*0.999)
	}
	slices.Sort(stops)
	other := run(3e-14, stops)
	for n, y := range t.values {
		accuracy := make([]float64, len(y))
		for i := range y {
			for m := max(0, n-3); m <= n; m++ {
				accuracy[i] = max(accuracy[i], math.Abs(t.values[m][i]-other[m][i]), 1e-16*math.Abs(y[i]))
			}
		}
		t.accuracy = append(t.accuracy, accuracy)
	}
	return t
}
