package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// LogDensity returns the log-density of the residual of the step that led to s,
// in Nordsieck's scaling and less the terms in 2π. scale is Filter.Scale's.
func (s *State) LogDensity(scale []float64) (sum float64) {
	l := s.shape
	for group := range l.Groups {
		size, link := scale[group%len(scale)], s.Link(group)
		distance := linalg.Norm(s.Innovation(group)) / size
		sum -= distance * distance / 2
		for j := range l.Block {
			// The rotation left the residual's conditional standard deviation β.
			if inverse := link.Coefficients[j*linalg.CoefficientsPerRotation+1]; inverse > 0 {
				sum += float64(l.Copies) * math.Log(inverse/(size*s.Unit))
			}
		}
	}
	return sum
}
