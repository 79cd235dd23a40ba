package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

// trustedCommit returns the commit that the operator's files come from. The
// pull request's own base will not do: its author chooses the branch, and the
// event's id for it stays where it was at the last push.
func (c *client) trustedCommit(ctx context.Context, pull *forge.Pull) (string, error) {
	var fallback string
	switch name := c.Run.EventName; {
	case name == "pull_request_target", name == "issue_comment", name == "workflow_run":
		if !forge.IsCommitID(c.Run.Commit) {
			return "", fmt.Errorf("GITHUB_SHA must name the commit that the %s workflow came from", name)
		}
		return c.Run.Commit, nil
	case runsOwnWorkflow(name), pull.Queued: // such a run needs no token, and could change its settings anyway
		if fallback = pull.Base.SHA; !c.HasToken() {
			return fallback, nil
		}
	}
	ref := url.URL{Path: pull.Base.Ref}
	tip, err := rest.Get[struct{ Object struct{ SHA string } }](ctx, c.reader, c.path("/git/ref/heads/%s", ref.EscapedPath()))
	switch {
	case rest.StatusOf(err) != 0:
		return fallback, nil
	case err != nil:
		return "", rest.Failure("finding the base branch's tip", err)
	case !forge.IsCommitID(tip.Object.SHA):
		return "", errors.New("GitHub named no commit as the base branch's tip")
	}
	return tip.Object.SHA, nil
}
