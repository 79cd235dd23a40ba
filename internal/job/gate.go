package job

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/review"
)

// draft is a review that is ready to be posted.
type draft struct {
	publish.Post
	failure error // how the job then ends, if a failed command of its own left the review
}

// failedCommand stands in the comment on such a review.
var failedCommand = publish.Statement{Text: "**The reviewer's command failed**, so this review may not be whole."}

// tally sums up the findings that stand, new or earlier.
type tally struct {
	findings int
	evidence review.Evidence
}

func tallyOf(v publish.Verdict) *tally {
	return &tally{findings: v.Count, evidence: review.Evidence{Worst: v.Worst, Unread: v.Unread, Reproduced: v.Reproduced}}
}

// deliver posts or shows the draft, and sums it up for the gate. Posting reads
// the memory anew; a review that is only shown goes by the one given.
func deliver(ctx context.Context, to *destination, d draft, memory *publish.Memory) (outcome, error) {
	if d.Partial {
		d.Statements = append([]publish.Statement{failedCommand}, d.Statements...)
	}
	end, err := to.post(ctx, d.Post)
	if end.commit = d.Commit; d.Review.Empty() {
		return end, err
	}
	if end.tally == nil {
		if end.tally = tallyOf(cmp.Or(memory, &publish.Memory{}).Judge(d.Post)); memory == nil && to.step != nil {
			end.tally.evidence.Missing = "the earlier findings could not be read"
		}
	}
	if d.Partial {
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
