package broker

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const (
	// MaxDrafts bounds the number of drafts, and maxDraftBytes their size together.
	MaxDrafts       = 200
	maxDraftBytes   = 4 << 20
	maxRefusedHosts = 100
	maxModels       = 8
)

// tally is what the routes leave for the end of the run.
type tally struct {
	sync.Mutex
	used         Usage
	models       map[string]int64 // with the tokens that each wrote
	drafts       []Draft
	draftBytes   int
	refusedHosts []string
}

// Usage is what a run asked of models. Input includes the tokens read from a
// cache, and output includes thinking.
type Usage struct {
	Requests, InputTokens, CachedTokens, OutputTokens int64
}

// Usage returns what the agent has asked of models, after Close.
func (b *Broker) Usage() Usage { return b.tally.used }

// Models names the models that answered, after Close: first the one that wrote most.
func (b *Broker) Models() []string {
	wrote := b.tally.models
	return slices.SortedFunc(maps.Keys(wrote), func(a, b string) int { return cmp.Or(cmp.Compare(wrote[b], wrote[a]), cmp.Compare(a, b)) })
}

// NoteModel adds to [Broker.Models]. The agent can choose the name, so one
// that is more than a name is not kept.
func (x *Exchange) NoteModel(name string, output int64) {
	if name == "" || len(name) > 100 || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-._:/@[]") != "" {
		name = "unknown"
	}
	t := &x.broker.tally
	t.Lock()
	defer t.Unlock()
	if _, known := t.models[name]; known || len(t.models) < maxModels {
		t.models[strings.Clone(name)] += output
	}
}

// LimitError says that the run has used up a limit.
type LimitError struct {
	Setting string // "max-requests" or "max-tokens"
	Limit   int64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the limit %s (%d) ran out", e.Setting, e.Limit)
}

// CountRequest counts a request that costs money, or refuses it and ends the run.
func (x *Exchange) CountRequest() error {
	t, limits := &x.broker.tally, &x.broker.config
	t.Lock()
	defer t.Unlock()
	var spent *LimitError
	switch {
	case limits.MaxRequests > 0 && t.used.Requests >= limits.MaxRequests:
		spent = &LimitError{"max-requests", limits.MaxRequests}
	case limits.MaxTokens > 0 && t.used.InputTokens+t.used.OutputTokens >= limits.MaxTokens:
		spent = &LimitError{"max-tokens", limits.MaxTokens}
	default:
		t.used.Requests++
		return nil
	}
	x.broker.recorder.stop(spent)
	return Refuse(http.StatusForbidden, "%v", spent) // on 429 agents keep trying
}

// CountTokens counts tokens, and ends the run once they exceed the limit.
func (x *Exchange) CountTokens(input, cached, output int64) {
	t, limit := &x.broker.tally, x.broker.config.MaxTokens
	t.Lock()
	defer t.Unlock()
	t.used.InputTokens += input
	t.used.CachedTokens += cached
	t.used.OutputTokens += output
	if limit > 0 && t.used.InputTokens+t.used.OutputTokens > limit {
		x.broker.recorder.stop(&LimitError{"max-tokens", limit})
	}
}

// Draft is a comment, review or check that the agent tried to post. A review's verdict
// is dropped, so that an approval becomes a comment.
type Draft struct {
	Body     string
	Findings []DraftFinding
}

// DraftFinding is a comment on lines of a file.
type DraftFinding struct {
	Path            string
	Line, StartLine int
	Side            string
	Body            string
	Severity        string // empty unless the agent gave one
}

// Drafts returns the drafts in order, after Close. They are as the agent wrote
// them: untrusted and not redacted.
func (b *Broker) Drafts() []Draft { return b.tally.drafts }

// KeepDraft adds a draft that came in size bytes, and returns its id. Given the
// id of an earlier one, it replaces that one's text and adds to its findings.
func (x *Exchange) KeepDraft(draft Draft, size, id int) (int, error) {
	const firstID = 1000
	t := &x.broker.tally
	t.Lock()
	defer t.Unlock()
	if id != 0 && (id < firstID || id >= firstID+len(t.drafts)) {
		return 0, Refuse(http.StatusForbidden, "the agent cannot write to a comment that it did not make in this run").Raising(RefusedWriteAlert)
	}
	if t.draftBytes += size; id == 0 && len(t.drafts) == MaxDrafts || t.draftBytes > maxDraftBytes {
		return 0, Refuse(http.StatusForbidden, "at most %d comments of %d MiB together are kept", MaxDrafts, maxDraftBytes>>20)
	}
	if err := x.Decide(Drafted, "kept for the outbox"); err != nil {
		return 0, err
	}
	if id != 0 {
		earlier := &t.drafts[id-firstID]
		earlier.Body, earlier.Findings = draft.Body, append(earlier.Findings, draft.Findings...)
		return id, nil
	}
	t.drafts = append(t.drafts, draft)
	return firstID + len(t.drafts) - 1, nil
}

// RefusedHosts returns, after Close, the lines of a policy that would allow
// the hosts that the agent was refused.
func (b *Broker) RefusedHosts() []string { return slices.Sorted(slices.Values(b.tally.refusedHosts)) }

// NoteRefusedHost adds to [Broker.RefusedHosts].
func (x *Exchange) NoteRefusedHost(line string) {
	t := &x.broker.tally
	t.Lock()
	defer t.Unlock()
	if len(t.refusedHosts) < maxRefusedHosts && !slices.Contains(t.refusedHosts, line) {
		t.refusedHosts = append(t.refusedHosts, line)
	}
}
