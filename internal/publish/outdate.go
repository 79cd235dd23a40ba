package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
)

// withoutReview has the words for the outcomes that leave no review.
var withoutReview = map[audit.Outcome]string{
	audit.NoReview: "produced no review", audit.Skipped: "was skipped", audit.Blocked: "was blocked",
	audit.Failed: "failed", audit.Limit: "failed", audit.Error: "failed",
}

const (
	foldStart = "<details><summary>The earlier review</summary>"
	foldEnd   = "</details>"
)

func notice(text string) string { return "> [!WARNING]\n> **Outdated.** " + text }

// Outdate folds the step's earlier comment away under a notice that a later run
// gave no review, and returns its address. Where there is no such comment it
// makes none, and returns "".
func (s *Step) Outdate(ctx context.Context, outcome audit.Outcome) (string, error) {
	if withoutReview[outcome] == "" {
		return "", nil
	}
	if err := s.refresh(ctx); err != nil || len(s.comments) == 0 {
		return "", err
	}
	comment := s.comments[0]
	if outcome == audit.Skipped && markerOf(comment).commit == s.pull.Head.SHA {
		return "", nil // anyone can cause a skipped run
	}
	if head, err := s.forge.Head(ctx); err != nil || s.isNewerThan(s.pull.Head.SHA, head) {
		return "", err
	}

	text, kept := cutNotes(comment.Body)
	kept.Complete = kept.Complete && outcome == audit.Skipped
	_, review, _ := strings.Cut(text, "\n")
	review = strings.TrimSpace(review)
	// What we fold ends with our footer, so only we can have put foldEnd last.
	if folded, ok := strings.CutSuffix(review, foldEnd); ok {
		_, review, _ = strings.Cut(folded, foldStart)
	}
	address, err := s.update(ctx, paragraphs(
		markerOf(comment).String(),
		notice(fmt.Sprintf("A later run, on commit %s, %s.", short(s.pull.Head.SHA), withoutReview[outcome])),
		foldStart, strings.TrimSpace(review), foldEnd)+kept.String())
	if errors.Is(err, forge.ErrGone) {
		return "", nil
	}
	return address, err
}
