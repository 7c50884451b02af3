package opencl_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/scantest"
	"github.com/probode/probode/parallel/opencl"
)

var thorough = flag.Bool("device", false, "fail without a device, and compile the kernels for every size")

func device(t *testing.T) *opencl.Device {
	if testing.Short() {
		t.Skip("compiles kernels")
	}
	devices, err := opencl.Devices()
	if err != nil && !*thorough {
		t.Skip(err)
	}
	require.NoError(t, err)
	return devices[0]
}

func inferences(t *testing.T) []filter.Inference {
	d := device(t)
	if *thorough {
		return []filter.Inference{opencl.IEKS{Device: d}, opencl.IEKS{Device: d, Block: 1, Workers: 256}, opencl.IEKS{Device: d, Block: 7, Workers: 1}}
	}
	return []filter.Inference{opencl.IEKS{Device: d, Block: 7}}
}

func TestDeviceEqualsTheSequentialSmoother(t *testing.T) {
	for _, c := range append(scantest.Sizes(3), scantest.Parts()...) {
		c.Compare(t, inferences(t)...)
	}
}

func TestEverySize(t *testing.T) {
	if !*thorough {
		t.Skip("compiles many programs; run with -device")
	}
	for _, order := range []int{1, 2, 4, 5} {
		for _, c := range scantest.Sizes(order) {
			c.Compare(t, inferences(t)...)
		}
	}
	for _, c := range scantest.Stiff() {
		c.Compare(t, inferences(t)...)
	}
	scantest.Long().Compare(t, opencl.IEKS{Device: device(t)})
}

func TestCancels(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := problems.LotkaVolterra().IVP
	f, piloted := p.F, false
	p.F = func(dy []float64, t float64, y []float64) {
		if f(dy, t, y); piloted && t == 5 {
			cancel()
		}
	}
	solution, err := diffeq.Solve(ctx, p, &diffeq.Settings{Inference: opencl.IEKS{Device: device(t)}, Step: 1.0 / 256,
		Progress: func(at diffeq.Progress) { piloted = at.Fraction == 1 }})
	require.ErrorIs(t, err, context.Canceled)
	assert.InDeltaSlice(t, problems.LotkaVolterra().End, solution.Final().Mean, 1e-5)
}

func TestRefuses(t *testing.T) {
	for reason, inference := range map[string]opencl.IEKS{"negative": {Block: -1}, "Devices": {Device: &opencl.Device{}}} {
		_, err := diffeq.Solve(t.Context(), problems.Logistic().IVP, &diffeq.Settings{Inference: inference})
		require.ErrorIs(t, err, diffeq.ErrInvalid)
		assert.ErrorContains(t, err, reason)
	}
	_, err := diffeq.Solve(t.Context(), problems.HIRES().IVP, &diffeq.Settings{Inference: opencl.IEKS{}})
	assert.ErrorContains(t, err, "over the limit of 32")
}

// The loader finds its drivers once, so this test starts a process that has none.
func TestNoDeviceIsAnError(t *testing.T) {
	const child = "PROBODE_TEST_WITHOUT_DRIVERS"
	if os.Getenv(child) == "" {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), child+"=1", "OCL_ICD_VENDORS="+t.TempDir(), "OCL_ICD_FILENAMES=")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	solution, err := diffeq.Solve(t.Context(), problems.Logistic().IVP, &diffeq.Settings{Inference: opencl.IEKS{}})
	assert.ErrorIs(t, err, opencl.ErrNoDevice)
	assert.Nil(t, solution)
}

func ExampleIEKS() {
	solution, err := diffeq.Solve(context.Background(), problems.FitzHughNagumo().IVP, &diffeq.Settings{Inference: opencl.IEKS{}, Step: 1e-4})
	if err != nil {
		fmt.Println(err) // opencl.ErrNoDevice without a GPU
		return
	}
	fmt.Println(solution.Final().Mean)
}
