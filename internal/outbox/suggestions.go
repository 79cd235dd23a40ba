package outbox

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/redact"
)

// What a person takes in at a glance, before committing it.
const (
	maxSuggestions     = 25
	maxSuggestionLines = 15
	maxSuggestionBytes = 2 << 10

	maxEdits     = 2000
	maxMentioned = 20
)

// edit is one run of changed lines in a patch, or a whole file's change.
type edit struct {
	Path        string
	First, Last int // the lines that Text replaces; 0 if it cannot be suggested
	Text        string
}

// suggestions makes findings of the patch's small edits on lines of the diff,
// and a sentence of the rest.
func (in *inspection) suggestions(patch redact.Text, onDiff func(path string, first, last int) bool) (entries []review.Entry, mention string) {
	if patch.String() == "" || onDiff == nil || in.isOver() {
		return nil, ""
	}
	edits, err := patchTask.Run(in.ctx, in.Parser, inspect.Bulk{Data: []byte(patch.String())})
	in.fail(err)
	var rest []string
	for _, e := range edits {
		if e.First > 0 && len(entries) < maxSuggestions && onDiff(e.Path, e.First, e.Last) {
			body := "The reviewer made this change in its copy.\n\n" + markdown.CodeBlock("suggestion", e.Text)
			entries = append(entries, review.Entry{Path: e.Path, StartLine: e.First, Line: e.Last, Body: body, Severity: review.Low})
		} else if name := markdown.Code(in.quietly(e.Path).String()); !slices.Contains(rest, name) {
			rest = append(rest, name)
		}
	}
	if len(rest) > maxMentioned || len(edits) == maxEdits {
		rest = append(rest[:min(len(rest), maxMentioned)], "and more")
	}
	if len(rest) > 0 || len(edits) == 0 {
		mention = strings.TrimSuffix(fmt.Sprintf("The run's `%s` has changes that are not suggested here: %s", PatchFile, strings.Join(rest, ", ")), ": ") + "."
	}
	return entries, mention
}

func readEdits(patch inspect.Bulk) (edits []edit) {
	files, _, err := gitdiff.Parse(bytes.NewReader(patch.Data))
	if err != nil { // a mask may have joined lines
		return nil
	}
	for _, file := range files {
		name := cmp.Or(file.OldName, file.NewName)
		if file.IsNew || file.IsDelete || file.NewMode != 0 {
			edits = append(edits, edit{Path: name})
		}
		for _, hunk := range file.TextFragments {
			if !file.IsNew && !file.IsDelete {
				edits = append(edits, editsOf(name, hunk)...)
			}
		}
	}
	return edits[:min(len(edits), maxEdits)]
}

func editsOf(path string, hunk *gitdiff.TextFragment) (edits []edit) {
	lines, number := hunk.Lines, int(hunk.OldPosition) // of lines[start] in the old file
	for start, end := 0, 0; start < len(lines); start = end {
		if end = start + 1; lines[start].Op == gitdiff.OpContext {
			number++
			continue
		}
		// An insertion replaces the line before it or, at the top, the one after.
		first := number
		for end = start; end < len(lines) && (lines[end].Op != gitdiff.OpContext || start == 0 && number == first); end++ {
			if lines[end].Old() {
				number++
			}
		}
		if number == first && start > 0 {
			start, first = start-1, first-1
		}
		edits = append(edits, replacing(path, first, lines[start:end]))
	}
	return edits
}

// replacing returns the edit that lines make from first on.
func replacing(path string, first int, lines []gitdiff.Line) edit {
	e, added := edit{Path: path, First: first, Last: first - 1}, 0
	for _, line := range lines {
		if line.Old() {
			e.Last++
		}
		if line.New() && len(e.Text) <= maxSuggestionBytes {
			e.Text, added = e.Text+strings.Replace(line.Line, "\r\n", "\n", 1), added+1
		}
	}
	// A suggestion must commit the very bytes of the patch.
	altered := func(r rune) bool {
		return r == unicode.ReplacementChar || !unicode.IsGraphic(r) && r != '\n' && r != '\t'
	}
	if e.Last < first || max(e.Last-first+1, added) > maxSuggestionLines || len(e.Text) > maxSuggestionBytes || strings.ContainsFunc(e.Text, altered) {
		return edit{Path: path}
	}
	return e
}
