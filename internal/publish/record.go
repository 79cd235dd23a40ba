package publish

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/review"
)

// This file is the form in which a step's memory is kept on the pull request.
// All of it stands on the first or last line of a comment of our own, where
// nothing of the agent's can.

// record is a finding as it was first made.
type record struct {
	ID       string          `json:"id"`
	Severity review.Severity `json:"severity"`
	Commit   string          `json:"commit"`
	forge.Place
	Body string `json:"body"`
}

const (
	threadFormat = "<!-- fumehood v2 finding %s step %s severity %s state %s -->"
	// releasedFormat has neither step nor severity. Its id is a fingerprint of the
	// step, the place and the text.
	releasedFormat = "<!-- fumehood v1 finding %s -->"
	fixedFoldStart = "<details><summary>The finding</summary>"
)

// threadBody is the comment that begins a finding's thread.
func (s *Step) threadBody(f *finding) string {
	head, evidence := "Severity: **"+f.Severity.String()+"**", f.source.Evidence(forge.MaxBody)
	if line := f.source.ProofLine(); line != "" {
		head += " · " + line
	}
	if evidence != "" {
		evidence = evidenceStart(f.ID) + evidence
	}
	return paragraphs(fmt.Sprintf(threadFormat, f.ID, s.name, f.Severity, open), head, f.Body) + evidence
}

// evidenceStart ends a finding's own text, which cannot hold its own fingerprint.
func evidenceStart(id string) string { return "\n\n<!-- evidence " + id + " -->\n\n" }

// fixedThreadBody replaces threadBody once the finding is fixed.
func (s *Step) fixedThreadBody(r record) string {
	return paragraphs(fmt.Sprintf(threadFormat, r.ID, s.name, r.Severity, fixed), "**Fixed** as of commit "+short(s.pull.Head.SHA)+".", fixedFoldStart, r.Body, foldEnd)
}

// recordOf reads a thread, and reports whether it is a finding of this step's.
func (s *Step) recordOf(t forge.Thread) (r record, _ state, ours bool) {
	r = record{Severity: review.Medium, Commit: t.Commit, Place: t.Place}
	first, rest, _ := strings.Cut(strings.ReplaceAll(t.Body, "\r\n", "\n"), "\n\n")
	if _, err := fmt.Sscanf(first, releasedFormat, &r.ID); err == nil {
		side := map[bool]string{true: "LEFT", false: "RIGHT"}[t.Left]
		r.Body = rest
		return r, open, r.ID == fingerprint(s.name, t.Path, side, strings.TrimSpace(t.LineText), words(rest))
	}
	var step, severity string
	var was state
	if _, err := fmt.Sscanf(first, threadFormat, &r.ID, &step, &severity, &was); err != nil || r.Severity.UnmarshalText([]byte(severity)) != nil {
		return r, open, false
	}
	if _, r.Body, _ = strings.Cut(rest, "\n\n"); was != fixed {
		r.Body, _, _ = strings.Cut(r.Body, evidenceStart(r.ID))
		return r, open, step == s.name
	}
	r.Body = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(r.Body, fixedFoldStart), foldEnd))
	return r, fixed, step == s.name
}

// words makes texts equal that differ only in their spacing.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// notes is what a step's comment remembers, on its last line.
type notes struct {
	Complete bool     `json:"complete"`       // the last run that was not skipped ended in this review
	Base     string   `json:"base,omitempty"` // a fingerprint of the base branch's name
	Unread   bool     `json:"unread,omitempty"`
	Findings []record `json:"findings,omitempty"` // those that stand and have no thread
	Proven   []proven `json:"proven,omitempty"`
}

const (
	notesStart, notesEnd = "\n\n<!-- memory ", " -->"

	maxNotesBytes   = 16 << 10
	maxExcerptRunes = 400
)

// String keeps the most severe findings that fit. JSON escapes > and line
// breaks, so no text in it can end the HTML comment.
func (n notes) String() string {
	all, size := slices.Clone(n.Findings), 0
	slices.SortStableFunc(all, func(a, b record) int { return cmp.Compare(b.Severity, a.Severity) })
	n.Findings = nil
	for _, r := range all {
		r.Body, r.Path = excerpt(r.Body, maxExcerptRunes), excerpt(r.Path, maxExcerptRunes)
		data, _ := json.Marshal(r) // strings and numbers always encode
		if size += len(data); size > maxNotesBytes {
			break
		}
		n.Findings = append(n.Findings, r)
	}
	data, _ := json.Marshal(n)
	return notesStart + string(data) + notesEnd
}

// cutNotes splits a comment into its text and its notes. One of the released
// version has none, and so no verdict.
func cutNotes(body string) (string, notes) {
	body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n"))
	var n notes
	i := strings.LastIndex(body, notesStart)
	if i < 0 || !strings.HasSuffix(body, notesEnd) || json.Unmarshal([]byte(strings.TrimSuffix(body[i+len(notesStart):], notesEnd)), &n) != nil {
		return body, notes{}
	}
	n.Findings = slices.DeleteFunc(n.Findings, func(r record) bool { return !forge.IsCommitID(r.Commit) })
	return body[:i], n
}

func excerpt(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
