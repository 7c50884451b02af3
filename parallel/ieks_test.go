package parallel_test

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/scantest"
	"github.com/probode/probode/parallel"
	"github.com/probode/probode/prior"
)

func inferences() []filter.Inference {
	if testing.Short() {
		return []filter.Inference{parallel.IEKS{Workers: 5}}
	}
	return []filter.Inference{parallel.IEKS{Workers: 2}, parallel.IEKS{Workers: 256}, parallel.IEKS{Workers: 1, Block: 1}}
}

func TestScanEqualsTheSequentialSmoother(t *testing.T) {
	for order := 1; order <= 5 && (order <= 2 || !testing.Short()); order++ {
		for _, c := range scantest.Sizes(order) {
			c.Compare(t, inferences()...)
		}
	}
}

func TestEveryPriorAndOperator(t *testing.T) {
	for _, c := range scantest.Parts() {
		c.Compare(t, inferences()...)
	}
}

func TestLongAndStiff(t *testing.T) {
	if testing.Short() {
		t.Skip("takes many steps")
	}
	scantest.Long().Compare(t, parallel.IEKS{Workers: 256})
	for _, c := range scantest.Stiff() {
		c.Compare(t, inferences()...)
	}
}

// With several workers the error is carried over parts of the path at once, unless
// the parts then disagree, as they do after a jump that was not declared.
func TestFittedBarsInParts(t *testing.T) {
	p := problems.LotkaVolterra().IVP
	dosed, kinked := p, p
	dosed.Jumps = []diffeq.Jump{{T: 2, Action: func(y []float64) { y[0] *= 2 }}, {T: 7}}
	kinked.F = func(dy []float64, t float64, y []float64) {
		if p.F(dy, t, y); t > 1.0004 {
			dy[0] += 1e-3
		}
	}
	s := diffeq.Settings{Step: 0.0025, Prior: prior.IWP{Order: 2}}
	for name, p := range map[string]diffeq.IVP{"plain": p, "jumps": dosed, "kink": kinked} {
		scantest.Case{Name: name, Problem: p, Settings: s}.Compare(t, parallel.IEKS{Workers: 3})
	}
}

func TestFewIterations(t *testing.T) {
	if testing.Short() {
		t.Skip("takes many steps")
	}
	fhn := problems.FitzHughNagumo()
	fhn.T1 = 100
	for _, p := range []problems.IVP{problems.Logistic(), problems.LotkaVolterra(), fhn, problems.RigidBody(), problems.VanDerPol(1), problems.HenonHeiles()} {
		want := scantest.Case{Problem: p.IVP, Settings: diffeq.Settings{RelTol: 1e-11, AbsTol: 1e-13, RawPosterior: true}}.Solve(t, nil)
		for _, s := range []diffeq.Settings{{}, {Prior: prior.IWP{Order: 2}, Diffusion: filter.UnitDiffusion}} {
			s.Step, s.RawPosterior = p.T1/1e4, true
			got := scantest.Case{Problem: p.IVP, Settings: s}.Solve(t, parallel.IEKS{})
			assert.LessOrEqual(t, got.Stats().Iterations, 5, p.Name)
			assert.InDeltaSlice(t, want.Final().Mean, got.Final().Mean, 1e-5, p.Name)
		}
	}
}

func TestLorenz(t *testing.T) {
	if testing.Short() {
		t.Skip("takes many steps")
	}
	p := problems.Lorenz().IVP
	p.T1 = 10
	want := scantest.Case{Problem: p, Settings: diffeq.Settings{RelTol: 1e-13, AbsTol: 1e-13, RawPosterior: true}}.Solve(t, nil).Final()
	got := scantest.Case{Problem: p, Settings: diffeq.Settings{Step: 1e-3}}.Solve(t, parallel.IEKS{}).Final()
	for i, y := range want.Mean {
		assert.InDelta(t, y, got.Mean[i], 3*got.StdDev[i])
		assert.Less(t, got.StdDev[i], 1e-3)
	}
}

// interrupted solves with an F that calls interrupt once the given share of the
// calls of a whole solve is made.
func interrupted(ctx context.Context, share float64, interrupt func()) (solution *diffeq.Solution, calls *atomic.Int64, err error) {
	p, s := problems.LotkaVolterra().IVP, &diffeq.Settings{Step: 0.005, Inference: parallel.IEKS{Workers: 4}}
	whole, _ := diffeq.Solve(context.Background(), p, s)
	f, limit, calls := p.F, int64(share*float64(whole.Stats().FuncEvals)), new(atomic.Int64)
	p.F = func(dy []float64, t float64, y []float64) {
		if f(dy, t, y); calls.Add(1) == limit {
			interrupt()
		}
	}
	solution, err = diffeq.Solve(ctx, p, s)
	return solution, calls, err
}

func TestCancelsAndPanicsCleanly(t *testing.T) {
	for _, share := range []float64{0.05, 0.3, 0.45, 0.8} {
		ctx, cancel := context.WithCancel(t.Context())
		solution, calls, err := interrupted(ctx, share, cancel)
		require.ErrorIs(t, err, context.Canceled)
		early, err := solution.At(0.5)
		require.NoError(t, err)
		assert.Less(t, early.StdDev[0], 1e-5)
		runtime.Gosched()
		assert.EqualValues(t, calls.Load(), solution.Stats().FuncEvals)

		assert.PanicsWithValue(t, "from F", func() { _, _, _ = interrupted(t.Context(), share, func() { panic("from F") }) })
	}
}

func TestNegativeBlock(t *testing.T) {
	_, err := diffeq.Solve(t.Context(), problems.Logistic().IVP, &diffeq.Settings{Inference: parallel.IEKS{Block: -1}})
	assert.ErrorIs(t, err, diffeq.ErrInvalid)
}

func ExampleIEKS() {
	solution, err := diffeq.Solve(context.Background(), problems.FitzHughNagumo().IVP, &diffeq.Settings{Inference: parallel.IEKS{}, Step: 0.002})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.6f after %d iterations\n", solution.Final().Mean, solution.Stats().Iterations)
	// Output: [1.896942 0.304481] after 2 iterations
}

func ExampleScan() {
	words := []string{"a", "b", "c", "d", "e"}
	err := parallel.Scan(context.Background(), words, -1, func(early, late string) string { return early + late })
	fmt.Println(words, err)
	// Output: [a ab abc abcd abcde] <nil>
}
