// Package crew shares numbered tasks among goroutines.
package crew

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Size returns the number of goroutines that a Workers setting stands for: zero
// is one, and a negative number is all cores.
func Size(workers int) int {
	if workers < 0 {
		return runtime.GOMAXPROCS(0)
	}
	return max(1, workers)
}

// Do runs the tasks from 0 to count-1, and returns once none is running. Each is
// told which of the workers has it; worker 0 is the caller's goroutine.
//
// No task begins after ctx is cancelled or another has failed. The error is that
// of the earliest task to fail. A panic is raised again in the caller's goroutine.
func Do(ctx context.Context, workers, count int, task func(worker, i int) error) error {
	outcomes := make([]outcome, max(1, min(workers, count)))
	var next atomic.Int64
	work := func(worker int) {
		defer next.Store(int64(count)) // however one worker ends, the others take no more
		o := &outcomes[worker]
		for o.err == nil {
			if o.task = int(next.Add(1) - 1); o.task >= count {
				return
			}
			if o.err = ctx.Err(); o.err == nil {
				o.err = task(worker, o.task)
			}
		}
	}

	var running sync.WaitGroup
	defer running.Wait() // if the caller's own share panics
	for worker := 1; worker < len(outcomes); worker++ {
		running.Go(func() {
			o := &outcomes[worker]
			defer func() { o.panicked = recover() }()
			o.exited = true
			work(worker)
			o.exited = false
		})
	}
	work(0)
	running.Wait()
	return conclude(outcomes)
}

// An outcome is how one worker ended.
type outcome struct {
	task     int
	err      error
	panicked any
	exited   bool // without returning
}

func conclude(outcomes []outcome) error {
	var first outcome
	for _, o := range outcomes {
		switch {
		case o.panicked != nil:
			panic(o.panicked)
		case o.exited:
			runtime.Goexit()
		case o.err != nil && (first.err == nil || o.task < first.task):
			first = o
		}
	}
	return first.err
}

// Ranges is Do for the indices from 0 to count-1, in runs short enough to share
// evenly and to stop soon.
func Ranges(ctx context.Context, workers, count int, task func(worker, from, to int) error) error {
	length := cmp.Or(min(count/(4*workers), longestRun), 1)
	return Do(ctx, workers, (count+length-1)/length, func(worker, i int) error {
		return task(worker, i*length, min(count, (i+1)*length))
	})
}

const longestRun = 128
