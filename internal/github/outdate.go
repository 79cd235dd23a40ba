package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// Outcome is how a run without a review ended.
type Outcome int

// The outcomes.
const (
	Failed Outcome = iota
	Blocked
	Empty
	Skipped
)

var outcomeWords = [...]string{Failed: "failed", Blocked: "was blocked", Empty: "produced no review", Skipped: "was skipped"}

const (
	foldStart = "<details><summary>The earlier review</summary>"
	foldEnd   = "</details>"
)

func notice(text string) string { return "> [!WARNING]\n> **Outdated.** " + text }

// Outdate folds the step's earlier comment away under a notice that a later run
// gave no review, and returns its address. Where there is no such comment it
// makes none, and returns "".
func (c *Client) Outdate(ctx context.Context, pull *Pull, key string, outcome Outcome) (string, error) {
	t, err := c.openThread(ctx, pull, key)
	if err != nil || len(t.comments) == 0 {
		return "", err
	}
	earlier := t.comments[0]
	if outcome == Skipped && markerOf(earlier).commit == pull.Head.SHA {
		return "", nil // anyone can cause a skipped run
	}
	if head, err := t.currentHead(ctx, pull); err != nil || t.isNewerThan(pull.Head.SHA, head) {
		return "", err
	}

	_, review, _ := strings.Cut(earlier.GetBody(), "\n")
	review = strings.TrimSpace(review)
	// What we fold ends with our footer, so only we can have put foldEnd last.
	if folded, ok := strings.CutSuffix(review, foldEnd); ok {
		_, review, _ = strings.Cut(folded, foldStart)
	}
	address, err := t.update(ctx, c.config.Redactor.Sprintf("%s", paragraphs(
		markerOf(earlier).String(),
		notice(fmt.Sprintf("A later run, on commit %s, %s.", short(pull.Head.SHA), outcomeWords[outcome])),
		foldStart, strings.TrimSpace(review), foldEnd)))
	if statusOf(err) == http.StatusNotFound {
		return "", nil
	}
	return address, err
}
