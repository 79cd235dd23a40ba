package github

import (
	"context"
	"errors"
	"fmt"
)

// trustedCommit returns the commit that the operator's files come from. The
// pull request's own base will not do: its author chooses the branch, and the
// event's id for it stays where it was at the last push.
func (c *Client) trustedCommit(ctx context.Context, trigger Trigger, pull *Pull) (string, error) {
	var fallback string
	switch trigger.Event {
	case "pull_request_target", "issue_comment", "workflow_run":
		if !isCommitID(trigger.Commit) {
			return "", fmt.Errorf("GITHUB_SHA must name the commit that the %s workflow came from", trigger.Event)
		}
		return trigger.Commit, nil
	case "pull_request", "pull_request_review", "pull_request_review_comment", "merge_group":
		// Such a run needs no token, and its workflow is the pull request's own.
		if fallback = pull.Base.SHA; c.config.Anonymous {
			return fallback, nil
		}
	}
	tip, _, err := c.api.Git.GetRef(ctx, c.owner, c.name, "heads/"+pull.Base.Ref)
	switch {
	case statusOf(err) != 0:
		return fallback, nil
	case err != nil:
		return "", failure("finding the base branch's tip", err)
	case !isCommitID(tip.GetObject().GetSHA()):
		return "", errors.New("GitHub named no commit as the base branch's tip")
	}
	return tip.GetObject().GetSHA(), nil
}
