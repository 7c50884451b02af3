package sweep_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/ensemble/sweep"
)

// growth has the solution 1/(1/x - t), which blows up at 1/x.
func growth(x []float64) diffeq.Problem {
	return diffeq.IVP{Y0: x, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0] = y[0] * y[0] }}
}

var models = map[string]sweep.Model{
	"filter": {Problem: growth, Times: []float64{0.25, 1}},
	"random": {Problem: growth, Times: []float64{0.25, 1}, Random: &ensemble.Settings{Step: 0.01, Paths: 10}},
}

// Prism's workers run in this process, so they can leave their output here.
var received struct {
	sync.Mutex
	results []sweep.Result
	totals  []sweep.Summary
}

func receiveResult(r sweep.Result) {
	received.Lock()
	defer received.Unlock()
	received.results = append(received.results, r)
}

func receiveTotal(s sweep.Summary) {
	received.Lock()
	defer received.Unlock()
	received.totals = append(received.totals, s)
}

func init() {
	for name, model := range models {
		sweep.Register(name, model)
	}
	register.Function1x0(receiveResult)
	register.Function1x0(receiveTotal)
}

func TestMain(m *testing.M) { ptest.MainWithDefault(m, "prism") }

func ExampleModel_Solve() {
	model := sweep.Model{Problem: growth, Times: []float64{1}}
	result := model.Solve(context.Background(), sweep.Case{Params: []float64{0.5}})
	fmt.Printf("%.4f\n", result.Summary.Rows[0].Mean)
	// Output: [1.0000]
}

func TestPrismGivesTheLocalResult(t *testing.T) {
	// The last three are refused, or blow up between the two times.
	starts := append(floats.Span(make([]float64, 30), 0.1, 0.8), 2, 3, math.NaN())
	var cases []sweep.Case
	for i, start := range starts {
		cases = append(cases, sweep.Case{Params: []float64{start}, Seed: math.MaxUint64 - uint64(i)})
	}
	for name, model := range models {
		received.results, received.totals = nil, nil
		pipeline, scope := beam.NewPipelineWithRoot()
		results := sweep.Solve(scope, name, beam.CreateList(scope, cases))
		beam.ParDo0(scope, receiveResult, results)
		beam.ParDo0(scope, receiveTotal, sweep.Combine(scope, results))
		require.NoError(t, ptest.Run(pipeline))

		require.Len(t, received.results, len(cases))
		var means, stdDevs [2][]float64
		for _, c := range cases {
			local := model.Solve(t.Context(), c).Summary
			i := slices.IndexFunc(received.results, func(r sweep.Result) bool { return r.Case.Seed == c.Seed })
			require.Equal(t, fmt.Sprint(local), fmt.Sprint(received.results[i].Summary))
			for n, row := range local.Rows {
				assert.InEpsilon(t, 1/(1/c.Params[0]-row.T), row.Mean[0], 1e-4)
				means[n], stdDevs[n] = append(means[n], row.Mean[0]), append(stdDevs[n], row.Solver[0])
			}
		}

		require.Len(t, received.totals, 1)
		total := received.totals[0]
		assert.Equal(t, []int{33, 3, 32, 30}, []int{total.Cases, total.Failed, total.Rows[0].Cases, total.Rows[1].Cases})
		assert.Contains(t, total.Failure, "Y0[0] is NaN")
		for n, row := range total.Rows {
			mean, between := stat.PopMeanStdDev(means[n], nil)
			solver := floats.Norm(stdDevs[n], 2) / math.Sqrt(float64(row.Cases))
			assert.InEpsilonSlice(t, []float64{mean, between, solver}, slices.Concat(row.Mean, row.Between, row.Solver), 1e-13)
		}
	}
}

func TestAnUnknownModelFailsThePipeline(t *testing.T) {
	pipeline, scope := beam.NewPipelineWithRoot()
	sweep.Solve(scope, "absent", beam.Create(scope, sweep.Case{}))
	require.ErrorContains(t, ptest.Run(pipeline), "no model is registered")
}
