package parallel

import (
	"context"

	"github.com/probode/probode/internal/blocks"
	"github.com/probode/probode/internal/crew"
)

// Scan overwrites each x[i] with x[0]∘…∘x[i], where ∘ is the associative operation
// combine. It makes fewer than 2·n calls, and no result waits for more than
// 2·log₂ n in a row. Their order of bracketing does not depend on the workers, of
// which zero is one and a negative number is all cores.
//
// If ctx is cancelled, Scan returns its error and leaves x half done. A panic in
// combine reaches the caller.
func Scan[T any](ctx context.Context, x []T, workers int, combine func(early, late T) T) error {
	for level := range blocks.Levels(len(x)) {
		err := crew.Ranges(ctx, min(crew.Size(workers), level.Count), level.Count, func(_, from, to int) error {
			for k := from; k < to; k++ {
				i := level.First + 2*k*level.Stride
				x[i] = combine(x[i-level.Stride], x[i])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
