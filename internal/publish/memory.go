package publish

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/review"
)

// state is what has become of a finding.
type state string

const (
	open      state = "open"
	dismissed state = "dismissed" // someone with write access resolved its thread
	fixed     state = "fixed"
)

// earlier is a finding of an earlier run.
type earlier struct {
	record
	state   state
	thread  *forge.Thread // nil if it was only in the step's comment
	now     forge.Place   // where its lines are in the head
	changed bool          // they are not as they were
	proven  *proven       // nil unless it was reproduced
}

// Follow says where lines of an earlier head are in the present one, and
// whether they have changed.
type Follow func(ctx context.Context, commit string, at forge.Place) (now forge.Place, changed bool)

// Memory is what a step has said on the pull request so far.
type Memory struct {
	Commit string // the head that was last reviewed; empty if none
	// Current says that the comment still presents that review as standing.
	Current bool

	notes    notes
	findings []*earlier
}

// Verdict is what a gate decides by.
type Verdict struct {
	Worst      review.Severity // of the findings that stand, new or earlier; 0 if there is none
	Count      int             // of those findings
	Unread     bool            // the model was not shown all changed files
	Reproduced bool            // one of those findings was reproduced
}

func (v *Verdict) add(severity review.Severity, reproduced bool) {
	v.Worst, v.Count, v.Reproduced = max(v.Worst, severity), v.Count+1, v.Reproduced || reproduced
}

// Recall reads the step's memory from the pull request.
func (s *Step) Recall(ctx context.Context) (*Memory, error) {
	if err := s.refresh(ctx); err != nil {
		return nil, err
	}
	threads, err := s.forge.Threads(ctx)
	if err != nil {
		return nil, err
	}
	m := &Memory{}
	if len(s.comments) > 0 {
		var text string
		text, m.notes = cutNotes(s.comments[0].Body)
		// Against another base, the same head is another change.
		m.notes.Complete = m.notes.Complete && m.notes.Base == fingerprint(s.pull.Base.Ref)
		m.Commit, m.Current = markerOf(s.comments[0]).commit, m.notes.Complete && !strings.HasSuffix(text, foldEnd)
	}
	for _, t := range threads {
		if r, was, ours := s.recordOf(t); ours && m.named(r.ID) == nil {
			if t.Dismissed && was == open {
				was = dismissed
			}
			m.findings = append(m.findings, &earlier{record: r, state: was, thread: &t})
		}
	}
	for _, r := range m.notes.Findings {
		if m.named(r.ID) == nil {
			m.findings = append(m.findings, &earlier{record: r, state: open})
		}
	}
	for _, p := range m.notes.Proven {
		if e := m.named(p.ID); e != nil && forge.IsCommitID(p.Commit) {
			e.proven = &p
		}
	}
	for _, e := range m.findings {
		if e.now = e.Place; e.Commit != s.pull.Head.SHA {
			e.now, e.changed = s.follow(ctx, e.Commit, e.Place)
		}
	}
	return m, ctx.Err()
}

// IsEmpty reports whether m, which may be nil, knows of no review.
func (m *Memory) IsEmpty() bool { return m == nil || m.Commit == "" && len(m.findings) == 0 }

func (m *Memory) named(id string) *earlier {
	if i := slices.IndexFunc(m.findings, func(e *earlier) bool { return e.ID == id }); i >= 0 {
		return m.findings[i]
	}
	return nil
}

// LastVerdict returns the verdict of the last run, less what has been dismissed
// since. There is none if that run left no review.
func (m *Memory) LastVerdict() (_ Verdict, exists bool) {
	v := Verdict{Unread: m.notes.Unread}
	for _, e := range m.findings {
		if e.state == open {
			v.add(e.Severity, e.proven != nil)
		}
	}
	return v, m.notes.Complete
}

// JSON returns the content of earlier.json.
func (m *Memory) JSON() []byte {
	type entry struct {
		ID       string          `json:"id"`
		State    state           `json:"state"`
		Severity review.Severity `json:"severity"`
		forge.Place
		Changed bool          `json:"lines_changed"`
		Proven  bool          `json:"reproduced,omitempty"`
		Body    string        `json:"body"`
		Replies []forge.Reply `json:"replies"`
	}
	entries := []entry{}
	for _, e := range m.findings {
		replies := []forge.Reply{}
		if e.thread != nil {
			replies = append(replies, e.thread.Replies...)
		}
		entries = append(entries, entry{e.ID, e.state, e.Severity, e.now, e.changed, e.proven != nil, e.Body, replies})
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(entries) // strings and numbers always encode
	return []byte(out.String())
}
