package outbox

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/redact"
)

const (
	maxFindings = 500
	maxIDBytes  = 64
)

// Side is the version of a file in which a finding's lines are counted.
type Side string

// The sides of a diff.
const (
	Left  Side = "LEFT"  // before the change
	Right Side = "RIGHT" // after it
)

// Finding is a remark on some lines of a file.
type Finding struct {
	Path      redact.Text     `json:"path"`
	Line      int             `json:"line,omitempty"`       // the last line; 0 for the whole file
	StartLine int             `json:"start_line,omitempty"` // 0 unless it is before Line
	Side      Side            `json:"side"`
	Body      redact.Text     `json:"body"`
	Severity  review.Severity `json:"severity"`
	ID        string          `json:"id,omitempty"` // of the earlier finding that this is about; letters, digits, "_", "." and "-"
	Proof     *Proof          `json:"-"`            // nil without one
}

// Place returns the finding's place as in "main.go:10-12".
func (f Finding) Place() string {
	switch {
	case f.Line == 0:
		return f.Path.String()
	case f.StartLine == 0:
		return fmt.Sprintf("%s:%d", f.Path, f.Line)
	}
	return fmt.Sprintf("%s:%d-%d", f.Path, f.StartLine, f.Line)
}

// parseFindings reads what it can of a file of findings, and notes the rest.
func (in *inspection) parseFindings(name, text string) (parsed review.Parsed) {
	if text = in.withoutKnown(name, text); strings.TrimSpace(text) == "" || in.isOver() {
		return parsed
	}
	parsed, err := findingsTask.Run(in.ctx, in.Parser, text)
	in.fail(err)
	for _, p := range parsed.Problems {
		in.omit(strings.TrimSuffix(fmt.Sprintf("%s, entry %d", name, p.Entry), ", entry 0"), "%s", p.Why)
	}
	if i := slices.IndexFunc(parsed.Problems, func(p review.Problem) bool { return p.Entry == 0 }); i >= 0 && in.Gated && len(parsed.Entries) == 0 {
		in.lost = fmt.Errorf("fail-on needs the findings, and %s gives none: %s", in.quietly(name), in.quietly(parsed.Problems[i].Why))
	}
	return parsed
}

// fixed returns the ids of the earlier findings that are said to be fixed.
func (in *inspection) fixed(entries []review.Entry) (ids []string) {
	for _, e := range entries {
		if !e.Fixed {
			continue
		}
		if id := in.id(e.ID); id == "" {
			in.omit("a finding that is said to be fixed", "it lacks the id of an earlier one")
		} else if len(ids) < maxFindings && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// id returns an id that is a plain word and no secret, or else nothing.
func (in *inspection) id(id string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	if id == "" || len(id) > maxIDBytes || strings.Trim(id, plain) != "" || in.redact("a finding", id).String() != id {
		return ""
	}
	return id
}

// findings checks the entries, the most severe first: a limit cuts off the least.
func (in *inspection) findings(entries []review.Entry, workspace string) []Finding {
	drafts := slices.DeleteFunc(slices.Clone(entries), func(e review.Entry) bool { return e.Fixed })
	for i := range drafts {
		drafts[i].Severity = cmp.Or(drafts[i].Severity, review.Medium)
	}
	slices.SortStableFunc(drafts, func(a, b review.Entry) int { return cmp.Compare(b.Severity, a.Severity) })
	var findings []Finding
	seen, size := map[string]bool{}, 0
	for i, draft := range drafts {
		if len(draft.Body)+len(draft.Suggestion) > maxTextBytes {
			draft.Body, draft.Suggestion = "(This finding's text is larger than 1 MiB.)", ""
		}
		if size += len(draft.Path) + len(draft.Body) + len(draft.Suggestion); len(findings) == maxFindings || size > maxTextBytes && i > 0 {
			in.omit(fmt.Sprintf("the last %d findings", len(drafts)-i), "a review may have at most %d, of 1 MiB together", maxFindings)
			break
		}
		f, problem := in.finding(draft, workspace)
		if problem != "" {
			in.omit(strings.TrimSuffix("a finding on "+f.Place(), " on "), "%s", problem)
		} else if key := f.Place() + "\x00" + string(f.Side) + f.Body.String(); !seen[key] {
			seen[key], findings = true, append(findings, f)
		}
	}
	return findings
}

func (in *inspection) finding(draft review.Entry, workspace string) (f Finding, problem string) {
	const where = "a finding"
	if draft = in.withTestedFix(draft); draft.Suggestion != "" {
		// Only GitHub says what such a block is, and only in a thread.
		draft.Body += "\n\nIt could read:\n\n" + markdown.CodeBlock("suggestion", strings.ReplaceAll(draft.Suggestion, "\r\n", "\n"))
	}
	f.Body, f.Severity, f.ID = in.markdown(where, in.masked(where, draft.Body)), draft.Severity, in.id(draft.ID)
	name := in.redact(where, strings.TrimSpace(draft.Path)).String()
	if len(name) > maxPathBytes {
		return f, "its path is too long"
	}
	if name != "" {
		name = path.Clean(name)
	}
	if workspace != "" {
		name = strings.TrimPrefix(name, strings.TrimSuffix(workspace, "/")+"/")
	}
	f.Path = in.redact(where, name)
	in.pass(f.Path.String())

	first, last := cmp.Or(draft.StartLine, draft.Line), cmp.Or(draft.Line, draft.StartLine)
	if f.Line = max(first, last); first != last {
		f.StartLine = min(first, last)
	}
	f.Side = Side(cmp.Or(strings.ToUpper(strings.TrimSpace(draft.Side)), string(Right)))
	switch {
	case name == "":
		return Finding{}, "it has no path"
	case f.Body.String() == "":
		return f, "it has no body"
	case first < 0 || last < 0:
		return f, "its line is not a line number"
	case f.Side != Left && f.Side != Right:
		return f, "its side is neither LEFT nor RIGHT"
	}
	f.Proof = in.proof(draft, f)
	return f, ""
}

// MapLines moves findings made on a merge commit to the head's lines. toHead
// reports false for a line that the head lacks; such a finding becomes one on
// the whole file, and says where it was.
func (r *Review) MapLines(toHead func(path string, line int) (int, bool)) {
	r.findings = slices.Clone(r.findings)
	for i, f := range r.findings {
		if f.Side != Right || f.Line == 0 {
			continue
		}
		start := cmp.Or(f.StartLine, f.Line)
		first, hasFirst := toHead(f.Path.String(), start)
		last, hasLast := toHead(f.Path.String(), f.Line)
		switch {
		case !hasFirst || !hasLast || last-first != f.Line-start:
			f.Body = r.checker.Redactor.Sprintf("At line %d of the merge commit:\n\n%s", start, f.Body)
			f.StartLine, f.Line = 0, 0
		case f.StartLine != 0:
			f.StartLine, f.Line = first, last
		default:
			f.Line = last
		}
		r.findings[i] = f
	}
}
