package mcmc

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"
)

// An autoregression with coefficient ρ is worth (1-ρ)/(1+ρ) of its length.
func TestDiagnose(t *testing.T) {
	const length, rho = 20_000, 0.8
	rng, chains := rand.New(rand.NewPCG(1, 1)), make([][]float64, 4)
	for i := range chains {
		chains[i] = make([]float64, length)
		for n := 1; n < length; n++ {
			chains[i][n] = rho*chains[i][n-1] + rng.NormFloat64()
		}
	}
	rHat, effective := Diagnose(chains)
	assert.InDelta(t, 1, rHat, 0.005)
	assert.InEpsilon(t, 4*length*(1-rho)/(1+rho), effective, 0.1)

	floats.AddConst(3, chains[0])
	rHat, effective = Diagnose(chains)
	assert.Greater(t, rHat, 1.2)
	assert.Less(t, effective, 100.0)
}
