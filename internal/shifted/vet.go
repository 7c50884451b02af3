package shifted

import "math"

// A probe is a direction, and its image under the Jacobian in hand and under the
// one at the point.
type probe struct{ direction, then, now []float64 }

// mostDrift is the share of I - h·J by which h·J may have changed.
const mostDrift = 0.01

// Vet keeps the Jacobian in hand, however old, if and only if it still acts as the one
// at the point does over a step h. That costs one evaluation.
func (s *Solver) Vet(h float64) {
	if s.jacobian.Data == nil {
		return
	}
	if s.direction != nil && s.age < oldest && s.equation.Differences().Times(s.now, s.direction, &s.at) == nil && !s.drifted(math.Abs(h)) {
		s.age = 1
		return
	}
	if n := s.jacobian.Rows; s.direction == nil {
		s.probe = probe{make([]float64, n), make([]float64, n), make([]float64, n)}
	}
	for i, size := range s.at.Sizes { // irregular, so that no mode escapes
		s.direction[i] = size * (1 + float64(i*i%11)/11) * float64(1-2*(i*i%7%2))
	}
	if s.Discard(); s.equation.Differences().Times(s.then, s.direction, &s.at) != nil {
		s.direction = nil
	}
}

func (p *probe) drifted(h float64) bool {
	for i, then := range p.then {
		if h*math.Abs(p.now[i]-then) > mostDrift*(math.Abs(p.direction[i])+h*math.Abs(then)) {
			return true
		}
	}
	return false
}
