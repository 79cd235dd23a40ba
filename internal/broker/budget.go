package broker

import (
	"fmt"
	"net/http"
	"sync"
)

// Usage is what a run asked of models. Input includes cached tokens, and
// output includes thinking.
type Usage struct {
	Requests, InputTokens, OutputTokens int64
}

// LimitError says that the run has used up a limit.
type LimitError struct {
	Setting string // "max-requests" or "max-tokens"
	Limit   int64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the limit %s (%d) ran out", e.Setting, e.Limit)
}

type budget struct {
	door                   *door
	maxRequests, maxTokens int64

	mu   sync.Mutex
	used Usage
}

// admit counts a request, or refuses it and ends the run.
func (b *budget) admit() error {
	var spent *LimitError
	b.mu.Lock()
	switch {
	case b.maxRequests > 0 && b.used.Requests >= b.maxRequests:
		spent = &LimitError{"max-requests", b.maxRequests}
	case b.maxTokens > 0 && b.used.InputTokens+b.used.OutputTokens >= b.maxTokens:
		spent = &LimitError{"max-tokens", b.maxTokens}
	default:
		b.used.Requests++
	}
	b.mu.Unlock()
	if spent == nil {
		return nil
	}
	b.door.stop(spent)
	return refuse(http.StatusForbidden, "%v", spent) // on 429 agents keep trying
}

// spend counts tokens, and ends the run once they exceed the limit.
func (b *budget) spend(input, output int64) {
	b.mu.Lock()
	b.used.InputTokens += input
	b.used.OutputTokens += output
	over := b.maxTokens > 0 && b.used.InputTokens+b.used.OutputTokens > b.maxTokens
	b.mu.Unlock()
	if over {
		b.door.stop(&LimitError{"max-tokens", b.maxTokens})
	}
}

func (b *budget) total() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}
