package driver

import (
	"context"
	"errors"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/law"
	"github.com/probode/probode/smoother"
)

// Result is what a solve leaves, whether or not it reached the end.
type Result struct {
	defect.Fit
	Reached   float64
	Crossings []Crossing
	Worst     float64 // the largest estimated |error|/(1+|y|), on the steps not kept too
}

// Run solves to the end. It returns the part that was solved even with an error,
// unless that is ErrBeginAgain.
func (m *March) Run(ctx context.Context) (*Result, error) {
	var err error
	if m.Done() {
		err = m.restart(ctx, m.T0)
	}
	for err == nil && !m.Done() {
		err = m.Step(ctx, m.T1)
	}
	if errors.Is(err, ErrBeginAgain) {
		return nil, err
	}
	if last := m.finish(ctx); err == nil {
		err = last
	}

	r := &Result{Reached: m.Now(), Crossings: m.Crossings}
	r.Fit = defect.Fit{Posterior: smoother.NewPosterior(m.path), Scale: m.filter.Scale(), Track: m.track, Measured: m.Measured}
	if m.estimator != nil {
		r.Worst = m.estimator.Worst()
	}
	if len(m.stretches) > 0 {
		r.Projection = law.Project(ctx, r.Posterior, &m.Tolerance, m.stretchOf(r.Posterior))
	}
	return r, err
}
