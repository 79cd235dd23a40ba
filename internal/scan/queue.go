package scan

import (
	"runtime"
	"sync/atomic"
)

// A queue runs jobs on all cores, and lets their results out in the order in
// which the jobs were added. The zero queue runs each job at once.
type queue struct {
	slots  chan struct{}
	last   chan struct{} // closed when the latest job has had its turn
	failed atomic.Pointer[error]
}

// newQueue returns a queue that holds perCore jobs for each core.
func newQueue(perCore int) *queue {
	if cores := runtime.GOMAXPROCS(0); cores > 1 && perCore > 0 {
		return &queue{slots: make(chan struct{}, min(perCore*cores, maxJobs))}
	}
	return &queue{}
}

const (
	maxJobs     = 32 // bounds the memory on a large machine
	maxDeferred = 1024
)

// A turn comes when all earlier jobs have ended.
type turn struct {
	*queue
	earlier  <-chan struct{} // nil once it has come
	deferred []func() error
}

// add starts job, once there is room. It returns the error of an earlier one.
func (q *queue) add(job func(*turn)) error {
	if q.slots == nil {
		job(&turn{queue: q})
		return q.err()
	}
	q.slots <- struct{}{}
	t, done := &turn{queue: q, earlier: q.last}, make(chan struct{})
	q.last = done
	go func() {
		job(t)
		t.await()
		close(done)
		<-q.slots
	}()
	return q.err()
}

// wait returns when all jobs have ended.
func (q *queue) wait() error {
	if q.last != nil {
		<-q.last
	}
	return q.err()
}

func (q *queue) err() error {
	if err := q.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// do has step run in the job's turn. After one has failed, no other runs.
func (t *turn) do(step func() error) {
	if t.deferred = append(t.deferred, step); t.earlier == nil || len(t.deferred) > maxDeferred {
		t.await()
	}
}

func (t *turn) await() {
	if t.earlier != nil {
		<-t.earlier
	}
	for _, step := range t.deferred {
		if t.err() != nil {
			break
		} else if err := step(); err != nil {
			t.failed.Store(&err)
		}
	}
	t.earlier, t.deferred = nil, t.deferred[:0]
}

// inTurn returns a Scanner like s whose findings wait for t.
func (s Scanner) inTurn(t *turn) Scanner {
	if report := s.OnFinding; report != nil {
		s.OnFinding = func(f Finding) { t.do(func() error { report(f); return nil }) }
	}
	return s
}
