package agents

import (
	"encoding/json"
	"strings"
)

// The marks that the prompt asks for.
const (
	findingsLabel = "findings"
	noReviewMark  = "NO REVIEW:"
)

// Review is an agent's answer in the outbox's terms. Nothing in it is checked.
type Review struct {
	Text     string // as review.md
	Findings []byte // as findings.json; nil if there are none
}

// cutNoReview recognises the answer of an agent that gave up, also in bold or as a heading.
func cutNoReview(answer string) (reason string, ok bool) {
	reason, ok = strings.CutPrefix(strings.TrimLeft(answer, "#*_`\" "), noReviewMark)
	return strings.TrimLeft(reason, "*_`\" \n"), ok
}

// splitFindings takes the last block of findings out of an answer. A block
// that cannot be read stays in the text, so that nothing is lost.
func splitFindings(answer string) Review {
	lines := strings.SplitAfter(answer, "\n")
	end := -1 // the closing fence nearest below line i
	for i := len(lines) - 1; i >= 0; i-- {
		line := strings.TrimSpace(lines[i])
		if !strings.HasPrefix(line, "```") {
			continue
		}
		label := strings.ToLower(strings.TrimLeft(line, "` "))
		if label == "" {
			end = i
			continue
		}
		if end < 0 {
			continue
		}
		if block := []byte(strings.Join(lines[i+1:end], "")); holdsFindings(label, block) {
			text := strings.Join(lines[:i], "") + strings.Join(lines[end+1:], "")
			return Review{Text: strings.TrimSpace(text), Findings: block}
		}
		end = -1
	}
	return Review{Text: answer}
}

// holdsFindings also accepts a block labelled json, as models like to write,
// if each entry has the shape of a finding.
func holdsFindings(label string, block []byte) bool {
	var entries []map[string]json.RawMessage
	if json.Unmarshal(block, &entries) != nil {
		return false
	}
	if label != "json" {
		return label == findingsLabel
	}
	for _, entry := range entries {
		if entry["path"] == nil || entry["line"] == nil || entry["body"] == nil {
			return false
		}
	}
	return len(entries) > 0
}
