package review

import (
	"encoding/json"
	"slices"
	"strings"
)

// FindingsLabel is the language of the block in which an agent's answer has its findings.
const FindingsLabel = "findings"

// Answer is a review as an agent says it, in place of the outbox's two files.
type Answer struct{ Text, Findings string }

// SplitAnswer takes the last block of findings out of an answer. One that cannot
// all be read also stays in the text, so that nothing is lost.
func SplitAnswer(answer string) Answer {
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
			if !json.Valid(block) {
				return Answer{Text: answer, Findings: string(block)}
			}
			text := strings.Join(lines[:i], "") + strings.Join(lines[end+1:], "")
			return Answer{Text: strings.TrimSpace(text), Findings: string(block)}
		}
		end = -1
	}
	return Answer{Text: answer}
}

// holdsFindings also accepts a block labelled json, as models like to write,
// if an entry has the shape of a finding.
func holdsFindings(label string, block []byte) bool {
	if label != "json" {
		return label == FindingsLabel
	}
	return slices.ContainsFunc(Parse(string(block)).Entries, func(e Entry) bool {
		return e.Path != "" && e.Line != 0 && e.Body != "" || e.Fixed && e.ID != ""
	})
}
