package pattern

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// Most places with a keyword cannot match, and backtracking is a slow way to
// learn that. A screen is a deterministic automaton for a looser expression: it
// ignores most assertions and long counts. It is built as far as texts lead into
// it, and its answers do not depend on how far that is.
const (
	screenReach = 96 // bytes, after which a match is taken to be possible
	maxCounted  = 20 // of a run's least length
	maxBounded  = 4  // the largest greatest length that is heeded
	maxStates   = 1000
	maxNextLine = 4 << 10
)

type screen struct {
	start atomic.Pointer[state]

	mu     sync.Mutex
	states map[string]*state
}

// A state is the threads that wait for the next byte.
type state struct {
	next    [utf8.RuneSelf]atomic.Pointer[state]
	threads []thread
}

// A thread is at a node, of whose text or run it has taken so many bytes.
type thread struct {
	*node
	taken int
}

// The two states that end a walk.
var ruledOut, possible = new(state), new(state)

// Screen is a quick test that is true wherever MatchAt could succeed, or could
// once more text has come. It heeds no more than pos's line and the next.
func (p *Pattern) Screen(text []byte, pos int) bool {
	if !p.MayMatchAt(text, pos) {
		return false
	}
	at, lines := p.screen.start.Load(), 0
	if at == nil {
		at = p.startScreen()
	}
	for i, b := range text[pos:min(pos+screenReach, len(text))] {
		if b >= utf8.RuneSelf {
			return at.mayTake(b)
		}
		next := at.next[b].Load()
		if next == nil {
			next = p.extendScreen(at, b)
		}
		if at = next; at == ruledOut || at == possible {
			return at == possible
		}
		if b == '\n' {
			if lines++; lines > 1 || bytes.IndexByte(text[pos+i+1:min(pos+i+maxNextLine, len(text))], '\n') < 0 {
				return true
			}
		}
	}
	return true
}

func (s *state) mayTake(b byte) bool {
	return slices.ContainsFunc(s.threads, func(t thread) bool {
		return t.taken == 0 && t.first.has(b) || t.taken > 0 && (t.op != opLiteral || t.text[t.taken] == b)
	})
}

func (p *Pattern) startScreen() *state {
	start := &state{threads: []thread{{p.start, 0}}}
	p.screen.start.Store(start)
	return start
}

func (p *Pattern) extendScreen(from *state, b byte) *state {
	step := screenStep{b: b}
	for _, t := range from.threads {
		step.follow(t)
	}
	next := ruledOut
	if step.accepts {
		next = possible
	} else if len(step.after) > 0 {
		next = p.stateOf(step.after)
	}
	from.next[b].Store(next)
	return next
}

func (p *Pattern) stateOf(threads []thread) *state {
	slices.SortFunc(threads, func(a, b thread) int { return cmp.Or(int(a.id-b.id), a.taken-b.taken) })
	threads = slices.Compact(threads)
	key := make([]byte, 0, 128)
	for _, t := range threads {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(t.id)), uint64(t.taken))
	}
	p.screen.mu.Lock()
	defer p.screen.mu.Unlock()
	s := p.screen.states[string(key)]
	if s == nil {
		if p.screen.states == nil {
			p.screen.states = map[string]*state{}
		} else if len(p.screen.states) == maxStates {
			clear(p.screen.states)
			p.startScreen()
		}
		s = &state{threads: threads}
		p.screen.states[string(key)] = s
	}
	return s
}

// A screenStep takes threads past one byte.
type screenStep struct {
	b       byte
	after   []thread
	seen    []*node // the choices that have been entered, one of which every loop has
	accepts bool
}

func (s *screenStep) follow(t thread) {
	if t.taken == 0 && !t.first.has(s.b) {
		return
	}
	switch t.op {
	case opAccept:
		s.accepts = true
	case opLiteral:
		if want := t.text[t.taken]; s.b != want && (!t.fold || lower(s.b) != want) {
			return
		} else if t.taken+1 < len(t.text) {
			s.after = append(s.after, thread{t.node, t.taken + 1})
		} else {
			s.after = append(s.after, thread{t.next, 0})
		}
	case opRun:
		s.followRun(t)
	case opChoice:
		if !slices.Contains(s.seen, t.node) {
			s.seen = append(s.seen, t.node)
			for _, branch := range t.branches {
				s.follow(thread{branch, 0})
			}
		}
	default:
		s.follow(thread{t.next, 0})
	}
}

func (s *screenStep) followRun(t thread) {
	least, bounded := min(t.min, maxCounted), t.max >= 0 && t.max <= maxBounded
	switch {
	case !t.class.ascii[s.b] || t.max == 0:
	case bounded && t.taken+1 == t.max:
		s.after = append(s.after, thread{t.next, 0})
	case bounded:
		s.after = append(s.after, thread{t.node, t.taken + 1})
	default:
		s.after = append(s.after, thread{t.node, min(t.taken+1, least)})
	}
	if t.taken >= least {
		s.follow(thread{t.next, 0})
	}
}

// number gives an id to each node from n on.
func (p *Pattern) number(n *node) {
	for ; n != nil && n.id == 0; n = n.next {
		p.nodes++
		n.id = p.nodes
		for _, branch := range n.branches {
			p.number(branch)
		}
	}
}
