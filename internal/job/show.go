package job

import (
	"context"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/outbox"
)

// A step's summary is shared between our table and the review.
const (
	maxSummaryTable = 120 << 10
	maxShownReview  = actions.MaxFileSize - 128<<10
)

// show prints a review that is not posted, and keeps it for the summary.
func show(ctx context.Context, rec *record.Record, review *outbox.Review) (outcome, error) {
	findings := findingsThatFit(review)
	shown, err := review.MarkdownWith(ctx, findings, maxShownReview)
	if err != nil {
		return outcome{}, err
	}
	if rest := len(review.Findings()) - len(findings); rest > 0 {
		rec.Note(actions.Warning, "the review is too long: its last %d findings are not shown, and will not be published", rest)
	}
	// A wrapped step may have filled the summary itself.
	rec.Report.NotShown = len(shown.String())+maxSummaryTable > actions.SummaryRoom()
	return outcome{kind: audit.Reviewed, shown: shown}, rec.Log.Out(rec.Redactor.Sprintf("%s\n", shown))
}

// findingsThatFit returns the findings that a summary shows whole. It goes by
// the review alone, so a later job finds the same ones.
func findingsThatFit(review *outbox.Review) []outbox.Finding {
	const heading = 100
	findings, size := review.Findings(), len(review.Text().String())
	for i, f := range findings {
		if size += heading + len(outbox.CodeInCell(f.Place())) + len(f.Body.String()) + len(f.Evidence(maxShownReview)); size > maxShownReview {
			return findings[:i]
		}
	}
	return findings
}
