package diffeq_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// The files hold the textbook algorithm's output in 60-digit arithmetic.
func TestTextbookPosteriors(t *testing.T) {
	files, err := filepath.Glob("../testdata/posteriors/*.json")
	require.NoError(t, err)
	require.Len(t, files, 12)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var want struct {
				Order                    int
				Linearization, Diffusion string
				Grid                     []float64
				Derivatives              [][]float64
				FilterMean               [][]float64 `json:"filter_mean"`
				FilterStd                [][]float64 `json:"filter_std"`
				SmoothMean               [][]float64 `json:"smooth_mean"`
				SmoothStd                [][]float64 `json:"smooth_std"`
			}
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &want))

			p := problems.LotkaVolterra().IVP
			p.T1, p.Derivatives = want.Grid[len(want.Grid)-1], want.Derivatives
			p.Jac = func(jac *mat.Dense, _ float64, y []float64) {
				jac.SetRow(0, []float64{1.5 - y[1], -y[0]})
				jac.SetRow(1, []float64{y[1], y[0] - 3})
			}
			check := func(inference filter.Inference, means, deviations [][]float64) {
				points := slices.Collect(solve(t, p, &diffeq.Settings{
					Grid: want.Grid, Prior: prior.IWP{Order: want.Order}, Inference: inference, RawPosterior: true,
					Linearization: map[string]measure.Linearization{"EK0": measure.EK0, "EK1": measure.EK1}[want.Linearization],
					Diffusion: map[string]filter.Diffusion{
						"unit": filter.UnitDiffusion, "fixed": filter.FixedDiffusion, "dynamic": filter.DynamicDiffusion,
					}[want.Diffusion],
				}).Points())
				require.Len(t, points, len(want.Grid))
				for n, point := range points {
					require.InDeltaSlice(t, means[n], point.Mean, 1e-10)
					for i, deviation := range deviations[n] {
						require.InDelta(t, deviation, point.StdDev[i], 1e-6*deviation)
					}
				}
			}
			check(filter.EKF{}, want.FilterMean, want.FilterStd)
			check(smoother.EKS{}, want.SmoothMean, want.SmoothStd)
		})
	}
}
