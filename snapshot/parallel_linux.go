package snapshot

import (
	"context"
	"iter"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	maxWorkers = 8
	minBatch   = 32
	maxBatch   = 1024
)

type entrySeq = iter.Seq[*Entry]

// inParallel shares m's entries among several calls of work.
func inParallel(ctx context.Context, m Manifest, work func(context.Context, entrySeq) error) error {
	// More workers than cores, since they often wait for the file system.
	return shareOut(ctx, splitByDirectory(m), min(2*runtime.GOMAXPROCS(0), maxWorkers), work)
}

func shareOut(parent context.Context, batches []Manifest, workers int, work func(context.Context, entrySeq) error) error {
	group, ctx := errgroup.WithContext(parent)
	var next atomic.Int64
	entries := func(yield func(*Entry) bool) {
		for n := next.Add(1); n <= int64(len(batches)); n = next.Add(1) {
			for i := range batches[n-1] {
				if ctx.Err() != nil || !yield(&batches[n-1][i]) {
					return
				}
			}
		}
	}
	for range min(workers, len(batches)) {
		group.Go(func() error { return work(ctx, entries) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(parent)
}

// splitByDirectory cuts m where the directory changes: the kernel lets only
// one thread at a time add names to a directory.
func splitByDirectory(m Manifest) []Manifest {
	var batches []Manifest
	for len(m) > 0 {
		n := min(minBatch, len(m))
		dir, _ := splitPath(m[n-1].Path)
		for ; n < min(maxBatch, len(m)); n++ {
			if next, _ := splitPath(m[n].Path); next != dir {
				break
			}
		}
		batches, m = append(batches, m[:n]), m[n:]
	}
	return batches
}
