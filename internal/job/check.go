package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
)

// check posts how the job ends on the reviewed commit, if the policy names a check.
func (d *destination) check(ctx context.Context, end outcome) error {
	if d.policy == nil || d.policy.Check == "" || d.pull == nil || end.unapproved || d.rec.Cancelled(0) != nil {
		return nil
	} else if !d.forge.HasToken() {
		return d.policy.Blame("check", errors.New("posting it needs a token"))
	}
	title := string(end.kind)
	if t := end.tally; t != nil && t.findings == 0 {
		title += ": no findings"
	} else if t != nil {
		title += fmt.Sprintf(": the worst of %d findings is %s", t.findings, t.evidence.Worst)
	}
	const maxReason = 2000
	reason, _ := d.rec.Text(end.reason).Cut(maxReason) // which may quote the agent
	check := forge.Check{
		Name: d.policy.Check, Commit: cmp.Or(end.commit, d.pull.Head.SHA), Passed: end.status == 0, URL: d.forge.Runner.RunURL,
		Title:   d.rec.Text(title),
		Summary: d.rec.Redactor.Sprintf("%s\n\n%s", cmp.Or(outbox.CodeInCell(reason.String()), title), d.rec.Report.CommentURL),
	}
	err := d.forge.Conversation(d.pull).Check(ctx, check)
	if err == nil {
		d.rec.Add(audit.Event{Kind: audit.Publish, Subject: check.Commit, Decision: "check", Status: &end.status})
	} else if d.pull.ReadOnly && errors.Is(err, forge.ErrReadOnly) {
		d.rec.Note(actions.Warning, "a run for a fork or for Dependabot may post no check")
		return nil
	}
	return err
}
