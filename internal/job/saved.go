package job

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/runner"
)

// checkSaved trusts nothing in a result directory: the review is checked anew,
// and the report must agree with the event and with the audit log.
func checkSaved(ctx context.Context, rec *record.Record, p *plan.Plan, pull *forge.Pull, path string) (d draft, err error) {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return d, fmt.Errorf("%w; name the result directory of a run", err)
	}
	defer dir.Close()
	saved, err := audit.ReadReport(dir)
	switch {
	case err != nil:
		return d, err
	case p.Policy.Publish == policy.PublishNone:
		return d, p.Policy.Blame("publish", errors.New("none leaves nothing to do here; choose review or comment for this step"))
	case saved.PullRequest != pull.Number || saved.Repository != p.Forge.Runner.Repository:
		return d, fmt.Errorf("the result is not of a run on %s#%d, which this event is about; fetch the right one", p.Forge.Runner.Repository, pull.Number)
	case saved.NotShown:
		return d, errors.New("the review did not fit in its step's summary, so nobody can have approved it; have the step write less there")
	}
	switch saved.Outcome {
	case audit.Reviewed, audit.Published, audit.Error, audit.NoReview, audit.Skipped:
	case audit.Blocked:
		return d, record.Blocked("the run that left this result was blocked, so it is not published")
	case audit.Failed, audit.Limit:
		if d.Partial = saved.Outcome == audit.Failed && saved.Partial && p.Policy.OnFailure == policy.OnFailurePublish; !d.Partial {
			return d, errors.New("the run that left this result did not finish, so it is not published; run it again, or set on-failure to publish for both steps")
		}
	default:
		return d, fmt.Errorf("%s names no outcome that this release knows; fetch the result directory again, or upgrade Fumehood", audit.ReportFile)
	}
	if _, err := audit.Verify(dir, ""); err != nil {
		return d, fmt.Errorf("the result's record is not intact, so it is not published: %w", err)
	}
	if saved.Outcome == audit.Skipped {
		return d, &forge.Skip{Reason: "the run that left this result was skipped"}
	}
	rec.Report.Digest, rec.Report.Head, rec.Report.Isolation, rec.Report.Workspace = rec.Text(saved.Digest), rec.Text(saved.Head), rec.Text(saved.Isolation), rec.Text(saved.Workspace)
	c, err := newChecker(rec, p, runner.Isolation(p.Policy.Isolation))
	if err != nil {
		return d, err
	}
	review, err := c.recorded(c.CheckSaved(ctx, path))
	if err != nil {
		return d, err
	} else if saved.Outcome == audit.NoReview && !review.Empty() {
		return d, errors.New("the result holds a review that its run did not leave; fetch the result directory again")
	}
	if saved.Proofs != nil {
		if d.Again, err = restoreProofs(ctx, dir, saved, review); err != nil {
			return d, err
		}
		d.Statements = append(d.Statements, ranElsewhere)
	}
	d.Post = publish.Post{
		Review: review, Findings: findingsThatFit(review), // only those that the person who approved it could read
		Again: d.Again, Statements: d.Statements,
		Digest: saved.Digest, Commit: saved.Head, Isolation: saved.Isolation, Writable: saved.Workspace == policy.WorkspaceOverlay,
		Agent: saved.Agent, Models: saved.Models, Usage: saved.Usage, Partial: d.Partial,
	}
	return d.withCoverage(savedCoverage(saved.Coverage)).withSetupFailure(saved.SetupFailure), nil
}
