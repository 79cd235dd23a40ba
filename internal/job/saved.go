package job

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/policy"
)

// checkSaved trusts nothing in a result directory: the review is checked anew,
// and the report must agree with the event and with the audit log.
func (j *job) checkSaved(ctx context.Context) error {
	dir, err := os.OpenRoot(j.savedIn)
	if err != nil {
		return fmt.Errorf("%w; name the result directory of a run", err)
	}
	defer dir.Close()
	saved, err := audit.ReadReport(dir)
	switch {
	case err != nil:
		return err
	case j.policy.Publish == policy.PublishNone:
		return j.policy.Blame("publish", errors.New("none leaves nothing to do here; choose review or comment for this step"))
	case saved.PullRequest != j.pull.Number || saved.Repository != j.runner.Repository:
		return fmt.Errorf("the result is not of a run on %s#%d, which this event is about; fetch the right one", j.runner.Repository, j.pull.Number)
	case saved.NotShown:
		return errors.New("the review did not fit in its step's summary, so nobody can have approved it; have the step write less there")
	}
	switch saved.Outcome {
	case audit.Reviewed, audit.Published, audit.Error, audit.NoReview, audit.Skipped:
	case audit.Blocked:
		return blocked("the run that left this result was blocked, so it is not published")
	case audit.Failed, audit.Limit:
		return errors.New("the run that left this result did not finish, so it is not published; run it again")
	default:
		return fmt.Errorf("%s names no outcome that this release knows; fetch the result directory again, or upgrade Fumehood", audit.ReportFile)
	}
	if _, err := audit.Verify(dir, ""); err != nil {
		return fmt.Errorf("the result's record is not intact, so it is not published: %w", err)
	}
	if saved.Outcome == audit.Skipped {
		return &stop{audit.Skipped, 0, errors.New("the run that left this result was skipped")}
	}
	j.report.Digest, j.report.Head, j.report.Isolation, j.report.Workspace = j.text(saved.Digest), j.text(saved.Head), j.text(saved.Isolation), j.text(saved.Workspace)
	j.review, err = j.recorded(j.checker().CheckSaved(ctx, j.savedIn))
	if err == nil && saved.Outcome == audit.NoReview && !j.review.Empty() {
		return errors.New("the result holds a review that its run did not leave; fetch the result directory again")
	}
	return err
}
