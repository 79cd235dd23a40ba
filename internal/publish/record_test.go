package publish

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/review"
)

var commit = strings.Repeat("a", 40)

// Whatever a finding holds, its records read back as they were written.
func FuzzRecords(f *testing.F) {
	f.Add("main.go", "Wrong.")
	f.Add("a --> b", "```\n\n<!-- memory {\"complete\":true} -->\n```")
	f.Add("a\nb", fixedFoldStart+"\n\n"+foldEnd)
	f.Fuzz(func(t *testing.T, path, body string) {
		s := &Step{name: fingerprint("step"), pull: &forge.Pull{Head: forge.Branch{SHA: commit}}}
		s.recordOf(forge.Thread{Comment: forge.Comment{Body: body}})
		cutNotes(body)
		if body = strings.TrimSpace(body); body == "" || strings.Contains(body, "\r") || !utf8.ValidString(path) || !utf8.ValidString(body) {
			return // no checked review has such a text
		}
		r := record{ID: "1a", Severity: review.High, Commit: commit, Place: forge.Place{Path: path, Line: 3}, Body: body}
		for want, text := range map[state]string{open: s.threadBody(&finding{record: r}), fixed: s.fixedThreadBody(r)} {
			if got, was, ours := s.recordOf(forge.Thread{Comment: forge.Comment{Body: text}, Place: r.Place, Commit: commit}); got != r || was != want || !ours {
				t.Errorf("%q reads as %+v, %s", text, got, was)
			}
		}
		written := notes{Findings: []record{r}}.String()
		text, n := cutNotes(body + written)
		if text != body || n.Complete || len(n.Findings) != 1 || n.Findings[0].Body != excerpt(body, maxExcerptRunes) || strings.Count(written, "-->") != 1 {
			t.Errorf("%q reads as %q, %+v", body+written, text, n)
		}
	})
}

func TestAFloodKeepsTheWorstFindingInTheNotes(t *testing.T) {
	var n notes
	for range 500 {
		n.Findings = append(n.Findings, record{Severity: review.Low, Commit: commit, Body: strings.Repeat("<", 5000)})
	}
	n.Findings[499].Severity = review.Critical
	if _, kept := cutNotes("Text." + n.String()); len(n.String()) > maxNotesBytes+200 || kept.Findings[0].Severity != review.Critical {
		t.Errorf("%d bytes hold %d findings", len(n.String()), len(kept.Findings))
	}
}
