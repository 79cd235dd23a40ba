package model

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// toolResult is a tool's result, as model traffic shows it.
type toolResult struct {
	id, name string
	content  *jsontree.Node
	failed   bool
}

func (u toolResult) event() broker.Event {
	e := broker.Event{Kind: broker.ToolResult, Subject: u.name, CallID: u.id, Detail: plainText(u.content)}
	if u.failed {
		e.Reason = "the tool reported an error"
	}
	return e
}

// plainText joins a list of text blocks, and gives anything else as it is.
func plainText(content *jsontree.Node) string {
	if !content.IsArray() {
		return content.Text()
	}
	var parts []string
	for _, block := range content.Items {
		parts = append(parts, cmp.Or(block.Get("text"), block).Text())
	}
	return strings.Join(parts, "\n")
}

// callLog tells new tool results from those that each request repeats.
type callLog struct {
	mu    sync.Mutex
	calls map[[sha256.Size]byte]callState // by the hash of an id, which the agent could make huge
}

type callState struct {
	name     string
	answered bool
}

const maxRememberedCalls = 1 << 18

func (l *callLog) set(key [sha256.Size]byte, state callState) {
	if l.calls == nil || len(l.calls) >= maxRememberedCalls {
		l.calls = map[[sha256.Size]byte]callState{} // forgetting repeats records, and loses none
	}
	l.calls[key] = state
}

func (l *callLog) called(id, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(sha256.Sum256([]byte(id)), callState{name: strings.Clone(name)})
}

// unseen returns the results that no earlier request held. It looks at the
// latest first, since some gateways use one id for call after call.
func (l *callLog) unseen(results []toolResult) (fresh []toolResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, result := range slices.Backward(results) {
		key := sha256.Sum256([]byte(result.id))
		if result.id == "" {
			key = sha256.Sum256(fmt.Append(nil, i, result.name, result.content.Text()))
		}
		if state := l.calls[key]; !state.answered {
			result.name = cmp.Or(result.name, state.name)
			fresh = append(fresh, result)
			l.set(key, callState{answered: true})
		}
	}
	slices.Reverse(fresh)
	return fresh
}

// transcript follows one reply of a model.
type transcript struct {
	route                 *route
	x                     *broker.Exchange
	model                 string // as the reply names it
	input, cached, output int64  // tokens counted so far
	documents             int64
	settled               bool // the provider has given its final count
	partial               map[int64]*partialCall
	recorded              map[string]bool
	err                   error
}

// partialCall is a call whose parameters arrive in pieces.
type partialCall struct {
	id, name, initial string
	pieces            strings.Builder
}

func (t *transcript) watch(document string) error {
	t.documents++
	if root, err := jsontree.Parse(document); err == nil { // else the agent cannot read it either
		for _, n := range root.List() {
			t.model = cmp.Or(t.model, cmp.Or(n.Get("model"), n.Get("modelVersion"), n.Get("message", "model"), n.Get("response", "model")).Str())
			t.route.read(t, n)
		}
	}
	return t.err
}

// count takes the reply's running totals.
func (t *transcript) count(input, cached, output int64) {
	input, cached, output = max(input, t.input), max(cached, t.cached), max(output, t.output)
	t.x.CountTokens(input-t.input, cached-t.cached, output-t.output)
	t.input, t.cached, t.output = input, cached, output
}

// call records a complete call, unless the reply has shown it before.
func (t *transcript) call(id, name, parameters string) {
	if t.recorded == nil {
		t.recorded = map[string]bool{}
	}
	if id != "" && t.recorded[id] {
		return
	}
	t.recorded[id] = true
	t.route.calls.called(id, name)
	t.err = cmp.Or(t.err, t.x.Record(broker.Event{Kind: broker.ToolCall, Subject: name, CallID: id, Detail: parameters}))
}

func (t *transcript) open(index int64) *partialCall {
	if t.partial == nil {
		t.partial = map[int64]*partialCall{}
	}
	if t.partial[index] == nil {
		t.partial[index] = new(partialCall)
	}
	return t.partial[index]
}

func (t *transcript) close(index int64) {
	if c := t.partial[index]; c != nil {
		delete(t.partial, index)
		t.call(c.id, c.name, cmp.Or(c.pieces.String(), c.initial))
	}
}

func (t *transcript) closeAll() {
	for _, index := range slices.Sorted(maps.Keys(t.partial)) {
		t.close(index)
	}
}

// end settles a reply. One that was cut off, or asked to leave out its usage,
// still costs tokens, so those are estimated: four bytes of the request, or one
// event of the reply, make a token.
func (t *transcript) end(requestSize int, askedFor string) error {
	t.closeAll()
	if !t.settled {
		t.count(cmp.Or(t.input, int64(requestSize)/4), 0, t.documents)
	}
	t.x.NoteModel(cmp.Or(t.model, askedFor), t.output)
	return t.err
}
