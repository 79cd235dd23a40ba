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
// and the report must agree with the event.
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
	case saved.Outcome == audit.Blocked:
		return blocked("the run that left this result was blocked, so it is not published")
	case saved.Outcome == audit.Failed || saved.Outcome == audit.Limit:
		return errors.New("the run that left this result did not finish, so it is not published; run it again")
	}
	j.report.Digest, j.report.Head, j.report.Isolation, j.report.Workspace = j.text(saved.Digest), j.text(saved.Head), j.text(saved.Isolation), j.text(saved.Workspace)
	j.review, err = j.recorded(j.checker().CheckSaved(ctx, j.savedIn))
	return err
}
