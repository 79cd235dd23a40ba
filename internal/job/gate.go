package job

import (
	"context"
	"fmt"

	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/review"
)

// draft is a review that is ready to be posted.
type draft struct {
	publish.Post
	partial bool  // a failed command left it
	unread  bool  // unless a model was shown every changed file
	failure error // how the job then ends, if that command was its own
}

// failedCommand stands in the comment on such a review.
var failedCommand = publish.Statement{Text: "**The reviewer's command failed**, so this review may not be whole."}

// tally sums up a review that was posted or shown.
type tally struct {
	findings int
	evidence review.Evidence
}

// deliver posts or shows the draft, and sums it up for the gate.
func deliver(ctx context.Context, to *destination, d draft) (outcome, error) {
	if d.partial {
		d.Statements = append([]publish.Statement{failedCommand}, d.Statements...)
	}
	end, err := to.post(ctx, d.Post)
	if d.Review.Empty() {
		return end, err
	}
	findings := d.Review.Findings()
	if end.tally = (&tally{findings: len(findings)}); len(findings) > 0 {
		end.tally.evidence.Worst = findings[0].Severity
	}
	end.tally.evidence.Unread = d.unread
	if d.partial {
		end.tally.evidence.Missing = "the command that left the review failed"
	}
	if err == nil && d.failure != nil {
		end.delivered, to.rec.Report.Partial = true, true
		return end, d.failure
	}
	return end, err
}

// gated returns the outcome once the gate has had its say. A job that has failed keeps its status.
func (o outcome) gated(gate review.Gate) outcome {
	evidence := review.Evidence{Missing: "the run left no review"}
	if o.tally != nil {
		evidence = o.tally.evidence
	}
	err := gate.Check(evidence)
	switch {
	case err == nil || o.status != 0:
	case o.reason == "":
		o.status, o.reason = record.StatusGate, err.Error()
	default:
		o.status, o.reason = record.StatusGate, fmt.Sprintf("%v: %s", err, o.reason)
	}
	return o
}
