package publish

import (
	"encoding/json"
	"slices"

	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/review"
)

// maxProvenBytes bounds the tests that a comment keeps for the next push.
const maxProvenBytes = 12 << 10

// proven remembers that a finding was reproduced, and if there was room, how.
type proven struct {
	ID     string       `json:"id"`
	Commit string       `json:"commit"` // on which its test last failed
	Test   *review.Test `json:"test,omitempty"`
	Sum    string       `json:"sum,omitempty"` // of Test, which a mask may have changed since
}

func provenBy(id, commit string, test review.Test) proven {
	return proven{ID: id, Commit: commit, Test: &test, Sum: sumOf(test)}
}

func sumOf(test review.Test) string {
	data, _ := json.Marshal(test) // strings always encode
	return fingerprint(string(data))
}

// EarlierTest is the test of a finding that was reproduced on an earlier commit, and is open.
type EarlierTest struct {
	ID, Path string
	Line     int
	review.Test
}

// TestsBefore returns the tests to run again on head. m may be nil.
func (m *Memory) TestsBefore(head string) (tests []EarlierTest) {
	if m == nil {
		return nil
	}
	for _, e := range m.findings {
		if p := e.proven; e.state == open && p != nil && p.Commit != head && p.Test != nil && sumOf(*p.Test) == p.Sum && len(tests) < review.MaxProofs {
			tests = append(tests, EarlierTest{e.ID, e.now.Path, e.now.Line, *p.Test})
		}
	}
	return tests
}

// reproduction is a finding that this run reproduced, and that nobody has dismissed.
type reproduction struct {
	source outbox.Finding
	fresh  *finding // nil if it repeats one that has a thread
	of     *earlier // that one
}

func (r reproduction) id() string {
	if r.fresh != nil {
		return r.fresh.ID
	}
	return r.of.ID
}

func (p plan) reproduces(e *earlier) bool {
	return slices.ContainsFunc(p.reproduced, func(r reproduction) bool { return r.id() == e.ID })
}

// isProven reports whether evidence stands against the lines of an open finding.
func (p plan) isProven(e *earlier) bool { return e.proven != nil || p.reproduces(e) }

func (p plan) shown() (shown []outbox.Shown) {
	for _, r := range p.reproduced {
		if r.fresh != nil {
			shown = append(shown, outbox.Shown{Finding: r.fresh.source, URL: r.fresh.url})
		} else {
			shown = append(shown, outbox.Shown{Finding: r.source, URL: r.of.thread.URL})
		}
	}
	return shown
}

// proofStatus is what the table says of an earlier finding's proof.
func (p plan) proofStatus(e *earlier, post Post) string {
	switch verdict := post.Again[e.ID]; {
	case p.reproduces(e), e.proven != nil && e.proven.Commit == post.Commit:
		return outbox.Mark
	case e.proven == nil:
		return ""
	case verdict == review.StillFails:
		return outbox.Mark + " its test still fails"
	}
	return outbox.Mark + " on commit " + short(e.proven.Commit) + "; there is no result for this one"
}

// proven returns what is to be remembered of the proofs that stand.
func (p plan) proven(post Post) (all []proven) {
	add := func(one proven) {
		if !slices.ContainsFunc(all, func(other proven) bool { return other.ID == one.ID }) {
			all = append(all, one)
		}
	}
	for _, r := range p.reproduced {
		add(provenBy(r.id(), post.Commit, r.source.Proof.Test))
	}
	for _, e := range slices.Concat(p.standing, p.repeated) {
		if e.proven != nil {
			one := *e.proven
			if post.Again[e.ID] == review.StillFails {
				one.Commit = post.Commit
			}
			add(one)
		}
	}
	const most, each = 40, 100
	all = all[:min(len(all), most)]
	room := maxProvenBytes - each*len(all)
	for i, one := range all {
		if data, _ := json.Marshal(one.Test); len(data) > room {
			all[i].Test, all[i].Sum = nil, ""
		} else {
			room -= len(data)
		}
	}
	return all
}

// provenBytes is what the proofs take of a comment's last line.
func (p plan) provenBytes(post Post) int {
	data, _ := json.Marshal(p.proven(post)) // strings always encode
	return len(data)
}
