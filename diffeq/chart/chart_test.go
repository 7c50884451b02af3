package chart_test

import (
	"cmp"
	"context"
	"fmt"
	"image/png"
	"log"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
)

func ExamplePlot() {
	sol, err := diffeq.Solve(context.Background(), problems.Logistic().IVP, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := chart.Plot(
		chart.Axes{Title: "Logistic growth"},
		chart.Band{Of: sol, Names: []string{"population"}, Magnify: chart.Visible},
		chart.Dots{X: []float64{0.5, 1, 2}, Y: []float64{0.3, 0.7, 0.96}, Name: "census"},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Title.Text, "from", p.X.Min, "to", p.X.Max) // chart.Write("growth.png", p) would save it
	// Output: Logistic growth from 0 to 3
}

func solve(t *testing.T, p problems.IVP, s *diffeq.Settings) *diffeq.Solution {
	sol, err := diffeq.Solve(t.Context(), p.IVP, s)
	require.NoError(t, err)
	return sol
}

// Set CHART_DIR to keep the picture and look at it.
func TestEveryLayerIsDrawn(t *testing.T) {
	if testing.Short() {
		t.Skip("rasterising is slow under the race detector")
	}
	sol := solve(t, problems.LotkaVolterra(), &diffeq.Settings{RelTol: 1e-3})
	draws, err := ensemble.Run(t.Context(), problems.FitzHughNagumo().IVP, &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler}, Step: 0.05, Paths: 8})
	require.NoError(t, err)
	var plots []*plot.Plot
	for _, layer := range []chart.Layer{
		chart.Band{Of: sol, Magnify: chart.Visible}, chart.StdDev{Of: sol}, chart.Samples{Of: sol, Magnify: chart.Visible, Count: 5},
		chart.Fit{Of: sol, Data: measure.Data{Times: []float64{2, 4, 6}, Values: [][]float64{{1.9, 6.6}, {0.3, 2}, {3.2, 1.4}}, Components: []int{1, 0}}},
		chart.Paths{Of: draws}, chart.Phase{Of: sol}, chart.Field{Of: solve(t, problems.Lorenz96(20), nil)},
	} {
		p, err := chart.Plot(layer)
		require.NoError(t, err)
		plots = append(plots, p)
	}
	name := filepath.Join(cmp.Or(os.Getenv("CHART_DIR"), t.TempDir()), "layers.png")
	require.NoError(t, chart.Write(name, plots...))

	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	coloured, size := make([]int, len(plots)), picture.Bounds().Size()
	for y := range size.Y {
		for x := range size.X {
			if r, _, b, _ := picture.At(x, y).RGBA(); r != b {
				coloured[y*len(plots)/size.Y]++
			}
		}
	}
	for i, count := range coloured {
		require.Greater(t, count, 1000, "plot %d", i)
	}
}

func TestBandIsTwoMagnifiedStandardDeviations(t *testing.T) {
	sol := solve(t, problems.Logistic(), &diffeq.Settings{SaveAt: []float64{1, 2}})
	file := filepath.Join(t.TempDir(), "band.svg")
	p, err := chart.Save(file, chart.Band{Of: sol, Magnify: 1e5, Names: []string{"<b>&$x^2$"}})
	require.NoError(t, err)
	first, err := sol.At(1)
	require.NoError(t, err)
	require.InDelta(t, first.Mean[0]-2e5*first.StdDev[0], p.Y.Min, 1e-12)

	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), "magnified 100000 times")
	require.Contains(t, string(text), "&lt;b&gt;&amp;$x^2$")
}

func TestFitDrawsWhatTheColumnsMeasure(t *testing.T) {
	sol := solve(t, problems.Oscillator(), nil)
	data := measure.Data{Times: []float64{1, 40}, Values: [][]float64{{0.5}, {math.NaN()}}}
	p, err := chart.Plot(chart.Fit{Of: sol, Data: data, Output: func(out []float64, _ float64, y []float64) { out[0] = 7 * y[1] }})
	require.NoError(t, err)
	require.InDelta(t, -7, p.Y.Min, 0.01)
	require.InDelta(t, 30, p.X.Max, 1e-12)

	for _, bad := range []measure.Data{{}, {Times: data.Times, Values: [][]float64{{1}, {1, 2}}}, {Times: data.Times, Values: data.Values, Components: []int{2}}} {
		_, err = chart.Plot(chart.Fit{Of: sol, Data: bad})
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
}

func TestPeakAfterADoseIsDrawn(t *testing.T) {
	dosed := problems.IVP{IVP: diffeq.IVP{
		Y0: []float64{0}, T1: 10, F: func(dy []float64, _ float64, y []float64) { dy[0] = -20 * y[0] },
		Jumps: []diffeq.Jump{{T: 5, Action: func(y []float64) { y[0] += 100 }}},
	}}
	p, err := chart.Plot(chart.Band{Of: solve(t, dosed, nil), Names: []string{""}})
	require.NoError(t, err)
	require.InDelta(t, 100, p.Y.Max, 0.01)
}

func TestTickLabels(t *testing.T) {
	labels := func(logarithmic bool, y ...float64) (all []string) {
		p, err := chart.Plot(chart.Axes{LogY: logarithmic}, chart.Line{X: []float64{0, 1}, Y: y})
		require.NoError(t, err)
		for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
			all = append(all, tick.Label)
		}
		return all
	}
	require.Equal(t, []string{"0", "1e10", "2e10", "3e10", "4e10"}, labels(false, 0, 4e10))
	require.Equal(t, []string{"0", "0.1", "0.2", "0.3", "0.4"}, labels(false, 0, 0.45))
	require.Equal(t, []string{"5", "10", "20", "50", "100"}, labels(true, 4, 150))
	require.Equal(t, []string{"1e-8", "1e-7", "1e-6", "1e-5"}, labels(true, 1e-8, 1e-5))
}

func TestAwkwardValuesLeaveGaps(t *testing.T) {
	x := []float64{1, 2, 3, 4}
	for _, y := range [][]float64{{0, 0, 0, 0}, {5, 5, 5, 5}, {1e20, 1e20, 1e20, 1e20}, {-1, math.NaN(), 3, math.Inf(1)}, {1e-320, 1, 1e308, -1e308}} {
		for _, logarithmic := range []bool{false, true} {
			p, err := chart.Save(filepath.Join(t.TempDir(), "gaps.svg"), chart.Line{X: x, Y: y, Name: "a"}, chart.Dots{X: x, Y: y}, chart.Axes{LogY: logarithmic})
			require.NoError(t, err)
			require.Less(t, p.Y.Min, p.Y.Max, "%v", y)
		}
	}
}

func TestBackwardAndInstantSolutions(t *testing.T) {
	backward, instant := problems.Oscillator(), problems.Oscillator()
	backward.T1, instant.T1 = -0.1, 0
	for _, p := range []problems.IVP{backward, instant} {
		sol := solve(t, p, &diffeq.Settings{SaveAt: []float64{0, p.T1 / 2, p.T1}})
		for _, layer := range []chart.Layer{chart.Band{Of: sol, Magnify: chart.Visible}, chart.StdDev{Of: sol}, chart.Samples{Of: sol}, chart.Field{Of: sol}} {
			drawn, err := chart.Save(filepath.Join(t.TempDir(), "short.svg"), layer)
			require.NoError(t, err)
			require.LessOrEqual(t, drawn.X.Min, p.T1, "%T", layer)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	sol, dir := solve(t, problems.Logistic(), nil), t.TempDir()
	for _, layers := range [][]chart.Layer{
		{nil}, {chart.Band{}}, {chart.Samples{}}, {chart.Paths{}}, {chart.Phase{Of: sol}}, {chart.Band{Of: sol, Magnify: math.NaN()}},
		{chart.StdDev{Of: sol, Components: []int{-1}}}, {chart.Line{X: []float64{1}}}, {chart.Dots{Y: []float64{1}}},
		{chart.Field{Of: sol, X: []float64{1, 2}}}, {chart.Field{Of: sol}, chart.Axes{LogX: true}},
	} {
		_, err := chart.Save(filepath.Join(dir, "bad.png"), layers...)
		require.ErrorIs(t, err, diffeq.ErrInvalid, "%#v", layers)
	}
	_, err := chart.Save(filepath.Join(dir, "bad.txt"), chart.Band{Of: sol})
	require.ErrorIs(t, err, diffeq.ErrInvalid)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
