package fit_test

import (
	"encoding/csv"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/interp"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
)

// readData returns the given columns of a published data set, whose first holds
// the times. The data are not ours to distribute.
func readData(t *testing.T, name string, columns ...int) (d measure.Data) {
	file, err := os.Open("../../../shared/data/" + name)
	if errors.Is(err, os.ErrNotExist) {
		t.Skipf("the data set %s is not in ../shared/data", name)
	}
	require.NoError(t, err)
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	records, err := reader.ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		var row []float64
		for _, column := range append([]int{0}, columns...) {
			value := math.NaN()
			if record[column] != "" {
				value, err = strconv.ParseFloat(record[column], 64)
				require.NoError(t, err)
			}
			row = append(row, value)
		}
		d.Times, d.Values = append(d.Times, row[0]), append(d.Values, row[1:])
	}
	return d
}

// positives returns parameters that are not negative.
func positives(starts ...float64) (params []fit.Param) {
	for _, start := range starts {
		params = append(params, fit.Param{Start: start, Bounds: &fit.Interval{Max: math.Inf(1)}})
	}
	return params
}

func pinene(t *testing.T, start float64) fit.Problem {
	return fit.Problem{Params: positives(start, start, start, start, start), Experiments: []fit.Experiment{{
		Data:  readData(t, "alpha_pinene.csv", 1, 2, 3, 4, 5),
		Model: func(k []float64) diffeq.Problem { return problems.Pinene(k) },
	}}}
}

func lynxHare(t *testing.T, noise fit.Noise) fit.Problem {
	data := readData(t, "lynx_hare.csv", 1, 2)
	for i := range data.Times {
		data.Times[i] -= 1900
	}
	return fit.Problem{Params: positives(1, 0.05, 1, 0.05, 30, 4), Experiments: []fit.Experiment{{
		Data: data, Noise: noise,
		Model: func(p []float64) diffeq.Problem { return problems.PredatorPrey(p[0], p[1], p[2], p[3], p[4:6], 20) },
	}}}
}

func influenza(t *testing.T, noise fit.Noise) fit.Problem {
	data := readData(t, "influenza_1978.csv", 2)
	data.Components = []int{1}
	return fit.Problem{Params: positives(1, 1), Experiments: []fit.Experiment{{
		Data: data, Noise: noise,
		Model: func(p []float64) diffeq.Problem {
			return diffeq.IVP{Y0: []float64{762, 1}, T1: 14, F: func(dy []float64, _ float64, y []float64) {
				infections := p[0] * y[0] * y[1] / 763
				dy[0], dy[1] = -infections, infections-p[1]*y[1]
			}}
		},
	}}}
}

// jakStat is the delay equation of Swameye and others (2003), with the three
// values that Chkrebtii and others (2016) add to the data.
func jakStat(t *testing.T) fit.Problem {
	table := readData(t, "jakstat_swameye2003.csv", 1, 2, 3, 4, 5)
	table.Values[0][0], table.Values[0][1], table.Values[15][4] = 0, 0.074, 0
	e := fit.Experiment{Data: measure.Data{Times: table.Times}}
	var epo []float64
	var kinks []diffeq.Jump
	for i, row := range table.Values {
		e.Data.Values = append(e.Data.Values, []float64{row[0], row[2], math.NaN(), math.NaN()})
		e.StdDevs = append(e.StdDevs, []float64{row[1], row[3], 20, 0.05})
		epo, kinks = append(epo, row[4]), append(kinks, diffeq.Jump{T: table.Times[i]})
	}
	e.Data.Values[0][2], e.Data.Values[slices.Index(table.Times, 20)][3] = 200, 0.9
	var input interp.PiecewiseLinear
	require.NoError(t, input.Fit(table.Times, epo))

	e.Model = func(k []float64) diffeq.Problem {
		p := problems.JAKSTAT([4]float64(k), k[6], k[7], input.Predict)
		p.Jumps = kinks[1:15]
		return p
	}
	e.Output = func(out []float64, _ float64, u, k []float64) {
		out[0], out[1], out[2], out[3] = k[4]*(u[1]+2*u[2]), k[5]*(u[0]+u[1]+2*u[2]), u[0], u[2]/(u[1]+u[2])
	}
	return fit.Problem{Params: positives(1.9535, 0.90475, 0.089, 0.17362, 0.0060814, 0.0044625, 3.2553, 215.25), Experiments: []fit.Experiment{e}}
}

func estimate(t *testing.T, p fit.Problem, s *fit.Settings) *fit.Result {
	t.Helper()
	r, err := fit.Estimate(t.Context(), p, s)
	require.NoError(t, err)
	return r
}

func assertProfiles(t *testing.T, r *fit.Result, unit float64, want ...fit.Interval) {
	t.Helper()
	for j, interval := range want {
		got, err := r.Profile(t.Context(), j, 0.95)
		require.NoError(t, err)
		assert.InEpsilonSlice(t, []float64{interval.Min * unit, interval.Max * unit}, []float64{got.Min, got.Max}, 2e-4, "parameter %d", j)
	}
}

var pineneRates = []float64{5.925849e-5, 2.963402e-5, 2.047284e-5, 27.44679e-5, 3.997950e-5}

func TestPinene(t *testing.T) {
	var r *fit.Result
	for _, start := range []float64{1, 0} {
		if testing.Short() && start != 0 {
			continue
		}
		r = estimate(t, pinene(t, start), nil)
		assert.InDelta(t, 19.8721669, r.RSS, 1e-4, "from %g", start)
		assert.InEpsilonSlice(t, pineneRates, r.Theta, 1e-4)
		assert.InEpsilonSlice(t, []float64{0.05071e-5, 0.04911e-5, 0.3095e-5, 2.321e-5, 0.8384e-5}, r.StdErr, 1e-3)
	}
	if !testing.Short() {
		assertProfiles(t, r, 1e-5, fit.Interval{Min: 5.8310, Max: 6.0219}, fit.Interval{Min: 2.8719, Max: 3.0561},
			fit.Interval{Min: 1.4750, Max: 2.6794}, fit.Interval{Min: 23.367, Max: 32.910}, fit.Interval{Min: 2.5015, Max: 5.9599})
	}
}

func TestLynxHare(t *testing.T) {
	long(t)
	r := estimate(t, lynxHare(t, fit.Gaussian), nil)
	assert.InEpsilon(t, 594.74456, r.RSS, 1e-5)
	assert.InEpsilonSlice(t, []float64{0.481199, 0.0248318, 0.926018, 0.0275330, 34.9143, 3.86187}, r.Theta, 1e-4)
	r = estimate(t, lynxHare(t, fit.LogNormal), nil)
	assert.InEpsilon(t, 2.0186612, r.RSS, 1e-5)
	assert.InEpsilonSlice(t, []float64{0.540159, 0.0271654, 0.796386, 0.0236946, 34.6024, 5.84451}, r.Theta, 1e-4)
}

func TestInfluenza(t *testing.T) {
	r := estimate(t, influenza(t, fit.Gaussian), nil)
	assert.InEpsilon(t, 4121.9415, r.RSS, 1e-5)
	assert.InEpsilonSlice(t, []float64{1.669226, 0.443450}, r.Theta, 1e-5)
	assertProfiles(t, r, 1, fit.Interval{Min: 1.6214, Max: 1.7189}, fit.Interval{Min: 0.4150, Max: 0.4749})

	r = estimate(t, influenza(t, fit.NegativeBinomial), nil)
	assert.InDelta(t, -60.83501, r.LogLikelihood, 1e-4)
	assert.InEpsilonSlice(t, []float64{1.72664, 0.541046, 0.08351}, append(r.Theta, r.Levels[0]*r.Levels[0]), 1e-4)
	assert.InEpsilonSlice(t, []float64{0.0416, 0.0373}, r.StdErr, 2e-3)
}

func TestJAKSTAT(t *testing.T) {
	long(t)
	p := jakStat(t)
	model := p.Experiments[0].Model
	p.Experiments[0].Model = func(k []float64) diffeq.Problem { // the solver is left to find the kinks of the input
		dde := model(k).(diffeq.DDE)
		dde.Jumps = nil
		return dde
	}
	r := estimate(t, p, nil)
	assert.InDelta(t, 35.75096, r.RSS, 1e-4)
	assert.InEpsilonSlice(t, []float64{1.9187, 0.4117, 0.093056, 0.17438, 0.0066618, 0.0049079, 3.6932, 200}, r.Theta, 2e-3)
	assert.InDelta(t, 1.3, r.StdErr[1]/r.Theta[1], 0.05)
}

func long(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for -short")
	}
}
