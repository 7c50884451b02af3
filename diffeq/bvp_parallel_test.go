package diffeq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/parallel"
)

func TestBVPInParallel(t *testing.T) {
	set := append(problems.CashMazzia(0.1), problems.CashMazziaHard()...)
	if testing.Short() {
		set = set[19:21]
	}
	var sequential, scanned int
	for _, p := range set {
		want := solve(t, p.BVP, nil)
		got := solve(t, p.BVP, &diffeq.Settings{Inference: parallel.IEKS{Workers: 4}})
		for _, share := range []float64{0, 0.3, 0.77, 1} {
			time := p.T0 + share*(p.T1-p.T0)
			a, b := at(t, want, time), at(t, got, time)
			assert.InDelta(t, a.Mean[0], b.Mean[0], 3*(a.StdDev[0]+b.StdDev[0]), p.Name)
		}
		sequential, scanned = sequential+want.Stats().Steps, scanned+got.Stats().Steps
	}
	assert.InEpsilon(t, sequential, scanned, 0.25)
}
