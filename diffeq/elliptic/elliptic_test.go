package elliptic_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/elliptic"
)

func ExampleSolve() {
	// Heat through a wall whose last two thirds conduct a tenth as well.
	wall := elliptic.Problem{X1: 1, U0: 20, Kappa: func(x float64) float64 {
		if x < 1.0/3 {
			return 1
		}
		return 0.1
	}}
	sol, err := elliptic.Solve(context.Background(), wall, &elliptic.Settings{Elements: 10})
	if err != nil {
		log.Fatal(err)
	}
	middle, err := sol.At(0.5)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f ± %.1f, and exactly %.1f\n", middle.Mean[0], middle.StdDev[0], 100.0/7)
	// Output: 14.8 ± 0.5, and exactly 14.3
}

type solved struct {
	elliptic.Problem
	exact func(x float64) float64
}

// layered is the example of Conrad and others, with ten layers.
func layered() solved {
	logs := []float64{0, 0.5, -0.5, 1, -1, 0.3, -0.3, 0.8, -0.8, 0.2}
	return solved{
		elliptic.Problem{X1: 1, U1: 2, Kappa: func(x float64) float64 { return math.Exp(logs[int(10*x)]) }, Source: func(x float64) float64 { return 4 * x }},
		func(x float64) (u float64) {
			for i, logKappa := range logs {
				a, b := min(x, float64(i)/10), min(x, float64(i+1)/10)
				u += (2*(b*b*b-a*a*a)/3 + 0.98633017*(b-a)) / math.Exp(logKappa)
			}
			return u
		},
	}
}

func sine(offset, length float64) solved {
	k := 3 * math.Pi / length
	return solved{
		elliptic.Problem{X1: length, U0: offset, U1: offset, Kappa: func(float64) float64 { return 2 }, Source: func(x float64) float64 { return -2 * k * k * math.Sin(k*x) }},
		func(x float64) float64 { return offset + math.Sin(k*x) },
	}
}

func graded() solved {
	return solved{
		elliptic.Problem{X0: 1, X1: 5, U1: math.Log(5), Kappa: func(x float64) float64 { return x }},
		math.Log,
	}
}

func solve(t *testing.T, p solved, s elliptic.Settings) *elliptic.Solution {
	sol, err := elliptic.Solve(t.Context(), p.Problem, &s)
	require.NoError(t, err)
	return sol
}

// The errors were computed independently, in the L² and the energy norm.
func TestErrorsAndTheirRates(t *testing.T) {
	if testing.Short() {
		t.Skip("reads many paths closely")
	}
	p := layered()
	for _, c := range []struct {
		scale, tolerance float64
		paths            int
		l2, energy       []float64
	}{
		{1e-30, 0.01, 1, []float64{3.04e-3, 7.60e-4, 1.90e-4, 4.75e-5}, []float64{7.40e-2, 3.70e-2, 1.85e-2, 9.26e-3}},
		{1, 0.08, 20, []float64{3.4e-2, 8.9e-3, 2.2e-3, 5.6e-4}, []float64{0.58, 0.31, 0.16, 0.081}},
	} {
		var l2, energy []float64
		for elements := 10; elements <= 80; elements *= 2 {
			var squares, energies float64
			points := 100 * elements
			for _, path := range solve(t, p, elliptic.Settings{Elements: elements, Scale: c.scale, Paths: c.paths}).Paths() {
				var previous float64
				for j := 1; j <= points; j++ {
					x := float64(j) / float64(points)
					u, err := path.At(x)
					require.NoError(t, err)
					miss := u - p.exact(x)
					squares += miss * miss / float64(points*c.paths)
					energies += p.Kappa(x-1e-9) * (miss - previous) * (miss - previous) * float64(points) / float64(c.paths)
					previous = miss
				}
			}
			l2, energy = append(l2, math.Sqrt(squares)), append(energy, math.Sqrt(energies))
		}
		t.Logf("scale %g: L² %.3g, energy %.3g", c.scale, l2, energy)
		assert.InEpsilonSlice(t, c.l2, l2, c.tolerance)
		assert.InEpsilonSlice(t, c.energy, energy, c.tolerance)
	}
}

func TestCalibratedSpreadMatchesTheError(t *testing.T) {
	for name, p := range map[string]solved{"layered": layered(), "sine": sine(0, 1), "raised": sine(1000, 1), "tiny": sine(0, 1e-9), "graded": graded()} {
		uneven := floats.Span(make([]float64, 18), 0, 1)
		for i, s := range uneven {
			uneven[i] = p.X0 + s*s*(p.X1-p.X0)
		}
		for _, s := range []elliptic.Settings{{Elements: 1}, {Elements: 10}, {Elements: 37}, {Elements: 500}, {Mesh: uneven}} {
			if s.Paths = 40; testing.Short() && s.Elements != 10 {
				continue
			}
			sol := solve(t, p, s)
			var errors, spreads []float64
			covered := 0
			for _, x := range floats.Span(make([]float64, 192), p.X0, p.X1)[1:191] {
				point, err := sol.At(x)
				require.NoError(t, err)
				miss := point.Mean[0] - p.exact(x)
				if errors, spreads = append(errors, miss), append(spreads, point.StdDev[0]); math.Abs(miss) < 2*point.StdDev[0] {
					covered++
				}
			}
			ratio := floats.Norm(errors, 2) / floats.Norm(spreads, 2)
			t.Logf("%s, %d elements: error %.2g, ratio %.2f, covered %d of 190", name, s.Elements, floats.Norm(errors, 2)/math.Sqrt(190), ratio, covered)
			assert.InDelta(t, 0, math.Log(ratio), math.Log(1.5), name)
			assert.Greater(t, covered, 180, name)
		}
	}
}

func TestAnExactSolutionHasNoSpread(t *testing.T) {
	sol := solve(t, solved{Problem: elliptic.Problem{X1: 1, U0: 1, U1: 3, Kappa: func(float64) float64 { return 1 }}}, elliptic.Settings{Paths: 5})
	for p := range sol.Points() {
		assert.InDelta(t, 1+2*p.T, p.Mean[0], 1e-12)
		assert.Less(t, p.StdDev[0], 1e-12)
	}
	for _, x := range []float64{-0.1, 1.1, math.NaN()} {
		_, err := sol.At(x)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, s := range []elliptic.Settings{
		{Elements: -1}, {Elements: 1e9}, {Paths: 1e9}, {Scale: math.NaN()}, {Mesh: []float64{}}, {Mesh: []float64{0, 2}},
		{Mesh: []float64{0, 0.6, 0.4, 1}}, {Mesh: []float64{0, math.NaN(), 1}}, {Mesh: []float64{0, 1}, Elements: 5},
	} {
		_, err := elliptic.Solve(t.Context(), layered().Problem, &s)
		require.ErrorIs(t, err, diffeq.ErrInvalid, "%+v", s)
	}
	for _, p := range []elliptic.Problem{{X1: 1}, {Kappa: math.Exp}, {Kappa: math.Exp, X1: 1, U1: math.Inf(1)}, {Kappa: math.Cos, X1: 2}} {
		_, err := elliptic.Solve(t.Context(), p, nil)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
	_, err := elliptic.Solve(t.Context(), elliptic.Problem{Kappa: math.Exp, Source: math.Sqrt, X0: -1}, nil)
	require.ErrorIs(t, err, diffeq.ErrNotFinite)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = elliptic.Solve(ctx, layered().Problem, nil)
	require.ErrorIs(t, err, context.Canceled)
}
