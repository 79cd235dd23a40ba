package job

import (
	"context"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/outbox"
)

// A step's summary is shared between our table and the review.
const (
	maxSummaryTable = 120 << 10
	maxShownReview  = actions.MaxFileSize - 128<<10
)

// show prints a review that is not posted, and keeps it for the summary.
func (j *job) show(ctx context.Context) (err error) {
	findings := findingsThatFit(j.review)
	if j.shown, err = j.review.MarkdownWith(ctx, findings, maxShownReview); err != nil {
		return err
	}
	if rest := len(j.review.Findings()) - len(findings); rest > 0 {
		j.note(actions.Warning, "the review is too long: its last %d findings are not shown, and will not be published", rest)
	}
	// A wrapped step may have filled the summary itself.
	j.report.NotShown = len(j.shown.String())+maxSummaryTable > actions.SummaryRoom()
	j.report.Outcome = audit.Reviewed
	return j.Log.Out(j.Redactor.Sprintf("%s\n", j.shown))
}

// findingsThatFit returns the findings that a summary shows whole. It goes by
// the review alone, so a later job finds the same ones.
func findingsThatFit(review *outbox.Review) []outbox.Finding {
	const heading = 100
	findings, size := review.Findings(), len(review.Text().String())
	for i, f := range findings {
		if size += heading + len(outbox.CodeInCell(f.Place())) + len(f.Body.String()); size > maxShownReview {
			return findings[:i]
		}
	}
	return findings
}

// postable returns the findings to post: of a saved review, only those that the
// person who approved it could read.
func (j *job) postable() []outbox.Finding {
	if j.savedIn != "" {
		return findingsThatFit(j.review)
	}
	return j.review.Findings()
}
