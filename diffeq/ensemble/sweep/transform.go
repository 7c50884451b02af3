package sweep

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.DoFn2x2[context.Context, Case, Result, error](&solveFn{})
	register.Function1x1(summaryOf)
	register.Function2x2(merge)
}

// Solve maps a PCollection of [Case] to one of [Result], by the model registered
// under the name. A case that fails gives a Result that says so. An unknown or
// incomplete model fails the pipeline.
func Solve(s beam.Scope, model string, cases beam.PCollection) beam.PCollection {
	s = s.Scope("sweep.Solve")

	// Without the shuffle, a runner may leave all the cases to the worker that made them.
	return beam.ParDo(s, &solveFn{Model: model}, beam.Reshuffle(s, cases))
}

// Combine reduces a PCollection of [Result] to one [Summary]. An empty collection
// gives none.
func Combine(s beam.Scope, results beam.PCollection) beam.PCollection {
	s = s.Scope("sweep.Combine")
	return beam.Combine(s, merge, beam.ParDo(s, summaryOf, results))
}

type solveFn struct {
	Model string `json:"model"`
}

func (f *solveFn) ProcessElement(ctx context.Context, c Case) (Result, error) {
	m, err := lookUp(f.Model)
	if err != nil {
		return Result{}, err
	}
	result := m.Solve(ctx, c)
	return result, ctx.Err() // the runner's to retry, and no failure of the case
}

func summaryOf(r Result) Summary { return r.Summary }
