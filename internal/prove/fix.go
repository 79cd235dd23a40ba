package prove

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// applyHunks returns text with the hunks applied. Their lines must match
// exactly. Models miscount, so they may lie elsewhere if that is the only place.
func applyHunks(text string, hunks []hunk) (string, error) {
	lines := slices.Collect(strings.Lines(text))
	var out []string
	done := 0
	for i, h := range hunks {
		at := h.After
		if at < done || at > len(lines)-len(h.Old) || !slices.Equal(lines[at:at+len(h.Old)], h.Old) {
			// Between two line feeds, a match is one of whole lines.
			rest, old := "\n"+strings.Join(lines[done:], ""), "\n"+strings.Join(h.Old, "")
			start := strings.Index(rest, old)
			if len(h.Old) == 0 || start < 0 || strings.Contains(rest[start+1:], old) {
				return "", fmt.Errorf("hunk %d does not apply", i+1)
			}
			at = done + strings.Count(rest[:start], "\n")
		}
		if at > len(lines)-len(h.Old) || !slices.Equal(lines[at:at+len(h.Old)], h.Old) {
			return "", fmt.Errorf("hunk %d does not apply", i+1)
		}
		out, done = append(append(out, lines[done:at]...), h.New...), at+len(h.Old)
	}
	return strings.Join(append(out, lines[done:]...), ""), nil
}

// applySuggestion replaces lines as a forge does when a suggestion is committed.
// The new lines end as the old ones did.
func applySuggestion(text string, first, last int, suggestion string) (string, error) {
	lines := slices.Collect(strings.Lines(text))
	if first < 1 || first > last || last > len(lines) {
		return "", errors.New("it does not have the finding's lines")
	}
	suggestion = strings.TrimSuffix(strings.ReplaceAll(suggestion, "\r\n", "\n"), "\n")
	if strings.HasSuffix(lines[last-1], "\n") {
		suggestion += "\n"
	}
	if strings.HasSuffix(lines[first-1], "\r\n") {
		suggestion = strings.ReplaceAll(suggestion, "\n", "\r\n")
	}
	return strings.Join(lines[:first-1], "") + suggestion + strings.Join(lines[last:], ""), nil
}
