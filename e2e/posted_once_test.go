//go:build linux

package e2e

import (
	"sync"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

var oneFinding = says("The text.") + finds(`[{"path":"main.txt","line":12,"body":"Inside."}]`)

func (h *hosted) expectOneCopy(reviews int) {
	h.t.Helper()
	testkit.Lacks(h.t, h.pull.OnlyComment().Body, "Inside.", "posting")
	threads := 0
	for _, r := range h.pull.Reviews() {
		threads += len(r.Comments)
	}
	if threads != 1 || len(h.pull.Reviews()) != reviews {
		h.t.Errorf("the reviews are %+v", h.pull.Reviews())
	}
}

func TestAWriteThatLandsAfterItsErrorIsNotRepeated(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/reviews", "/comments"} {
		t.Run(path[1:], func(t *testing.T) {
			h, arrived := newHosted(t, false, nil, nil), make(chan struct{})
			h.hub.Inject(fakegithub.Fault{Method: "POST", Path: path, Effect: fakegithub.Late(func() { time.Sleep(4 * time.Second) }, arrived)})
			h.run(0, oneFinding)
			<-arrived
			h.expectOneCopy(1)
			if n := h.hub.Count("POST", path); n != 1 {
				t.Errorf("it was sent %d times", n)
			}
		})
	}
}

func TestAThreadThatLandsMuchLaterIsDeleted(t *testing.T) {
	h, repeated, arrived := newHosted(t, false, nil, nil), make(chan struct{}), make(chan struct{})
	h.hub.Inject(
		fakegithub.Fault{Method: "POST", Path: "/reviews", Effect: fakegithub.Late(func() { <-repeated }, arrived)},
		fakegithub.Fault{Method: "POST", Path: "/reviews", Effect: fakegithub.Before(func() { close(repeated); <-arrived })})
	h.run(0, oneFinding)
	h.expectOneCopy(2) // GitHub deletes no review once it is submitted
}

func TestTwoRunsAtOncePostOneReview(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	// Both have seen that there is no thread before either writes.
	var together, runs sync.WaitGroup
	together.Add(2)
	h.hub.Inject(fakegithub.Fault{Path: "/files", Times: 2, Effect: fakegithub.Before(func() { together.Done(); together.Wait() })})
	for range 2 {
		call := h.again().call(oneFinding)
		runs.Go(func() {
			if result := call.Run(t); result.Status != 0 {
				t.Error(result.Output())
			}
		})
	}
	runs.Wait()
	h.expectOneCopy(1)
}
