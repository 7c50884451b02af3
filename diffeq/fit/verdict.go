package fit

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A verdict is what the residuals say of a fit.
type verdict struct {
	chiSquare, count float64 // over the values whose noise is known
	allKnown         bool
	correlation      float64 // between neighbours, in standard errors
	unexplained      float64 // the share of the data's variation
}

// misfit reports whether the residuals are too large for noise of the known levels.
func (v verdict) misfit() bool { return v.chiSquare > v.count+4*math.Sqrt(2*v.count)+4 }

func (l likelihood) judge(x, residuals []float64) verdict {
	v := verdict{allKnown: true}
	var squares, products, variation float64
	total := float64(len(residuals))
	for _, s := range l.series {
		own := residuals[:s.count]
		residuals, squares = residuals[s.count:], squares+floats.Dot(own, own)
		if v.allKnown = v.allKnown && s.knownNoise(); s.knownNoise() {
			v.chiSquare, v.count = v.chiSquare+floats.Dot(own, own), v.count+float64(s.count)
		}
		columns, places := s.byColumn()
		means := make([]float64, s.columns)
		for column, at := range places {
			means[column] = stat.Mean(columns[column], nil)
			for i := 1; i < len(at); i++ {
				products += own[at[i-1]] * own[at[i]]
			}
		}
		g, _ := s.newGauge(x, l.params) // as it did for the residuals
		for _, m := range s.moments {
			for _, d := range m.data {
				r := s.Noise.residual(d.value, means[d.column], g.levelOf(d))
				variation += r * r
			}
		}
	}
	v.correlation, v.unexplained = products/squares*math.Sqrt(total), squares/variation
	return v
}
