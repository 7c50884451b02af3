package stream

import "math"

const layers = 256

// edges holds the widths of the ziggurat's layers, which have equal areas under
// the density, from the base up (Marsaglia and Tsang 2000).
var edges = func() (x [layers + 1]float64) {
	const tail, area = 3.6541528853610088, 0.00492867323399
	x[0], x[1] = area/density(tail), tail
	for i := 2; i < layers; i++ {
		x[i] = math.Sqrt(-2 * math.Log(area/x[i-1]+density(x[i-1])))
	}
	return x
}()

func density(x float64) float64 { return math.Exp(-x * x / 2) }

// Normals fills dst with standard normal numbers. NormFloat64 makes two calls for
// each, which would cost more than the step of a cheap equation that they perturb.
func (s *Source) Normals(dst []float64) {
	state := s.state
	for n := range dst {
		bits := state.Uint64()
		layer := bits % layers
		z := float64(int64(bits)>>11) * 0x1p-52 * edges[layer]
		if math.Abs(z) >= edges[layer+1] {
			s.state = state
			z = s.atEdge(z, layer)
			state = s.state
		}
		dst[n] = z
	}
	s.state = state
}

// atEdge settles a draw from the part of a layer that may lie above the density.
func (s *Source) atEdge(z float64, layer uint64) float64 {
	for layer == 0 {
		if beyond := s.ExpFloat64() / edges[1]; 2*s.ExpFloat64() > beyond*beyond {
			return math.Copysign(edges[1]+beyond, z)
		}
	}
	if low := density(edges[layer]); low+s.Float64()*(density(edges[layer+1])-low) < density(z) {
		return z
	}
	return s.NormFloat64()
}
