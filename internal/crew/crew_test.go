package crew

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRangesCoverEachIndexOnce(t *testing.T) {
	for _, count := range []int{0, 1, 7, 1009} {
		for _, workers := range []int{1, 3, 256} {
			visits := make([]atomic.Int32, count)
			require.NoError(t, Ranges(t.Context(), workers, count, func(_, from, to int) error {
				for i := from; i < to; i++ {
					visits[i].Add(1)
				}
				return nil
			}))
			for i := range visits {
				require.EqualValues(t, 1, visits[i].Load())
			}
		}
	}
}

func TestTheEarliestErrorIsReturned(t *testing.T) {
	err := Do(t.Context(), 8, 100, func(_, i int) error {
		if i < 40 {
			return nil
		}
		return fmt.Errorf("task %d", i)
	})
	assert.EqualError(t, err, "task 40")
}

func TestAPanicOfAnotherGoroutineReachesTheCaller(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	assert.PanicsWithValue(t, "worker 1", func() {
		_ = Do(t.Context(), 2, 2, func(worker, _ int) error {
			both.Done()
			if both.Wait(); worker == 1 {
				panic("worker 1")
			}
			return nil
		})
	})
}
