package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/review"
)

// finding is one of this run's that no thread holds yet.
type finding struct {
	record
	source   outbox.Finding
	textOnly bool   // it names a finding that has had its thread
	url      string // of its thread, once that is begun
	inThread bool
}

// plan is how a review relates to the memory.
type plan struct {
	fresh    []*finding
	standing []*earlier // open, and not among fresh
	fixed    []*earlier
	repeated []*earlier // open, and among fresh

	reproduced []reproduction
}

// Judge returns the verdict on a review that is not posted.
func (m *Memory) Judge(post Post) Verdict { return m.plan(post).verdict(post) }

func (p plan) verdict(post Post) Verdict {
	v := Verdict{Unread: post.Unread, Reproduced: slices.ContainsFunc(p.repeated, p.isProven)}
	for _, f := range p.fresh {
		v.add(f.Severity, f.source.Reproduced())
	}
	for _, e := range p.standing {
		v.add(e.Severity, p.isProven(e))
	}
	for _, f := range post.Review.Findings()[len(post.Findings):] { // padding hides none from the gate
		v.add(f.Severity, f.Reproduced())
	}
	return v
}

func (m *Memory) plan(post Post) (p plan) {
	repeated := map[*earlier]bool{}
	for _, source := range post.Findings {
		place := forge.Place{Path: source.Path.String(), StartLine: source.StartLine, Line: source.Line, Left: source.Side == outbox.Left}
		f := &finding{source: source, record: record{Severity: source.Severity, Commit: post.Commit, Place: place, Body: source.Body.String()}}
		f.ID = fingerprint(post.Commit, fmt.Sprint(place), f.Body)[:8]
		// An entry in the comment is replaced by its repeat, so it can have only one.
		same := func(e *earlier) bool { return e != nil && e.covers(f) && (e.thread != nil || !repeated[e]) }
		e := m.named(source.ID)
		if f.textOnly = e != nil && e.thread != nil; !same(e) {
			e = nil
			if i := slices.IndexFunc(m.findings, same); i >= 0 {
				e = m.findings[i]
			}
		}
		if e != nil && post.Again[e.ID] == review.PassesNow && !source.Reproduced() {
			continue // what was measured outweighs the agent's word
		}
		if e != nil {
			if repeated[e] = true; e.thread != nil {
				if source.Reproduced() && e.state == open {
					p.reproduced = append(p.reproduced, reproduction{source: source, of: e})
				}
				continue
			}
			f.ID, f.Severity, f.source.Severity = e.ID, e.Severity, e.Severity
		} else if m.named(f.ID) != nil { // the same words, now more severe
			f.ID = fingerprint(f.ID, f.Severity.String())[:8]
		}
		if p.fresh = append(p.fresh, f); source.Reproduced() {
			p.reproduced = append(p.reproduced, reproduction{source: source, fresh: f})
		}
	}
	for _, e := range m.findings {
		switch again := post.Again[e.ID]; {
		case e.state != open:
		case repeated[e] && e.thread == nil:
			p.repeated = append(p.repeated, e)
		case again == review.PassesNow && !repeated[e]:
			p.fixed = append(p.fixed, e)
		case again != review.StillFails && e.changed && !repeated[e] && (post.Review.FromLinter() || slices.Contains(post.Review.Fixed(), e.ID)):
			p.fixed = append(p.fixed, e)
		default:
			p.standing = append(p.standing, e)
		}
	}
	return p
}

// covers reports whether f says nothing that e has not said.
func (e *earlier) covers(f *finding) bool {
	switch {
	case e.state == fixed || f.Severity > e.Severity:
		return false
	case f.source.ID == e.ID:
		return true
	case !slices.Contains(spellings(f.Path), e.now.Path) || f.Left != e.Left:
		return false
	case e.changed || e.Line == 0 || f.Line == 0:
		return excerpt(f.Body, maxExcerptRunes) == excerpt(e.Body, maxExcerptRunes)
	}
	first := cmp.Or(e.now.StartLine, e.now.Line)
	return first <= f.Line && f.Line <= e.now.Line || first == f.StartLine
}

// spellings returns what a path may stand for: models copy the prefix of a
// diff's header.
func spellings(path string) []string {
	return []string{path, strings.TrimPrefix(path, "b/"), strings.TrimPrefix(path, "a/")}
}
