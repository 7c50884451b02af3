package defect

import "github.com/probode/probode/internal/linalg"

// explicit serves where the filter did without the Jacobian, and its steps are
// therefore short enough for a predictor and a corrector.
type explicit struct {
	*system
	terms linalg.Matrix // the first error, then h·e' at the nodes
}

func newExplicit(s *system) *explicit { return &explicit{s, linalg.New(stages+2, s.Dim())} }

func (c *explicit) solve(in *interval) error {
	copy(c.terms.Row(0), in.e.Row(0))
	linalg.ScaleTo(c.terms.Row(1), in.h, in.slope0)
	shrink := shrinkage(in)
	e, weights := in.e.Slice(1, 0, 1, in.e.Cols), radau.predictor
	for j := range stages {
		weights.Data, weights.Cols = radau.predictor.Row(j), j+2
		linalg.Mul(&e, &weights, &c.terms)
		if err := c.errorSlope(c.terms.Row(j+2), in, j, e.Data, shrink); err != nil {
			return err
		}
	}
	e.Rows = stages
	linalg.Mul(&e, &radau.corrector, &c.terms)
	return nil
}
