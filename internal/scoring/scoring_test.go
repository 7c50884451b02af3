package scoring

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func rosenbrock(x []float64) (*Terms, error) {
	if x[1] < -1 {
		return nil, errors.New("outside the domain")
	}
	return &Terms{Residuals: []float64{1000 * (x[1] - x[0]*x[0]), 100 * (1 - x[0])}, LogScales: make([]float64, 2)}, nil
}

func TestFollowsACurvedValley(t *testing.T) {
	for limit, want := range map[float64][]float64{math.Inf(1): {1, 1}, 0.5: {0.5, 0.25}} {
		p := Problem{Variables: []Variable{{Min: -5, Max: limit, Scale: 1}, {Min: -5, Max: 5, Scale: 1}}, Tolerance: 1e-12, Iterations: 30}
		o, err := p.Minimize(t.Context(), rosenbrock, []float64{-1.2, 1})
		require.NoError(t, err)
		assert.InDeltaSlice(t, want, o.X, 1e-6)
	}
}

func TestFindsAMeanAndAScale(t *testing.T) {
	p := Problem{Variables: []Variable{{Min: -99, Max: 99, Scale: 1}, {Min: -99, Max: 99, Scale: 1, Log: true}}, Tolerance: 1e-12, Iterations: 50, Central: true}
	o, err := p.Minimize(t.Context(), func(x []float64) (*Terms, error) {
		terms := &Terms{}
		for _, y := range []float64{1, 2, 6} {
			terms.Residuals, terms.LogScales = append(terms.Residuals, (x[0]-y)/math.Exp(x[1])), append(terms.LogScales, x[1])
		}
		return terms, nil
	}, []float64{-20, -5})
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{3, math.Log(14.0/3) / 2}, o.X, 1e-5)
	assert.InEpsilon(t, 3/(14.0/3), o.Information.At(0, 0), 1e-4)
}
