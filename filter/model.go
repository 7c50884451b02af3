package filter

import (
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// Model is what a filter is made of.
type Model struct {
	Prior         prior.Process
	Equation      *measure.Equation
	Linearization measure.Linearization // not Auto
	Diffusion     Diffusion
	Tolerance     Tolerance

	// Workers is how many goroutines may share the groups of a large layout.
	Workers int

	// Variance is the σ² of UnitDiffusion.
	Variance float64

	// Noise is the intensity of the white noise in each equation, or nil.
	Noise []float64

	// Observed says that there will be information besides the equation, which
	// couples the components. Measured says that some of it has noise, beside
	// which the scale of the diffusion matters.
	Observed, Measured bool
}

// Layout returns the cheapest layout that holds the model's covariance.
func (m *Model) Layout() Layout {
	d := m.Equation.Dim()
	l := Layout{
		Order: m.Prior.Derivatives(), Block: 1, Copies: 1, Groups: 1,
		Degree: m.Equation.Degree(), FullRank: m.Equation.Implicit() || m.Noise != nil,
	}
	joint, isJoint := m.Prior.(prior.Joint)
	switch {
	case m.Linearization == measure.EK1 || m.Observed || l.FullRank || isJoint && joint.Split() == nil:
		l.Block, l.Coupled = d, isJoint
	case m.Linearization == measure.DiagonalEK1 || m.Diffusion.byComponent() || isJoint:
		l.Groups = d
	default:
		l.Copies = d
	}
	return l
}

// priors returns the prior of each group, or the one that they share.
func (m *Model) priors(l *Layout) []prior.Process {
	if joint, ok := m.Prior.(prior.Joint); ok && !l.Coupled {
		return joint.Split()
	}
	return []prior.Process{m.Prior}
}
