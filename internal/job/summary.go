package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// announce says in the log how the run ended.
func (j *job) announce() {
	r, totals := &j.report, j.audit.Totals()
	for _, a := range totals.Alerts {
		j.say(actions.Warning, "alert: %s: %s", a.Kind.Title(), a.List(func(s string) string { return textfile.Words([]string{s}) }))
	}
	for _, line := range r.RefusedHosts {
		j.say(actions.Info, "to let the agent through, add: %s", line)
	}
	switch r.Outcome {
	case audit.Published:
		j.say(actions.Info, "published: %s", r.CommentURL)
	case audit.Reviewed:
	case audit.NoReview:
		j.announceNoReview()
	case audit.Skipped:
		j.say(actions.Notice, "skipped: %s", r.Reason)
	default:
		j.say(actions.Error, "%s: %s", r.Outcome, r.Reason)
	}
	if j.tree != nil {
		j.say(actions.Info, "tree %s, audit head %s, result in %s", j.tree.Digest.Short(), totals.Chain.Head, j.resultDir)
	}
}

// announceNoReview is as loud as a review was expected.
func (j *job) announceNoReview() {
	switch {
	case j.report.Status != 0:
		j.Log.Say(actions.Error, j.report.Reason)
	case j.pull != nil:
		j.Log.Say(actions.Warning, j.report.Reason)
	case j.isReview():
		j.Log.Say(actions.Info, j.report.Reason)
	}
}

func (j *job) setOutputs() (err error) {
	if j.Step != nil { // they are the step's own
		return nil
	}
	for _, output := range [][2]string{
		{"outcome", string(j.report.Outcome)}, {"digest", j.report.Digest.String()}, {"result-dir", j.resultDir}, {"comment-url", j.report.CommentURL.String()},
	} {
		err = errors.Join(err, actions.OutputFile.Set(j.text(output[0]), j.text(output[1])))
	}
	return err
}

func (j *job) writeSummary() error {
	r, totals := &j.report, j.audit.Totals()
	uneventful := r.Outcome == audit.NoReview || r.Outcome == audit.Failed
	if !actions.SummaryFile.Provided() || (j.Step != nil && j.pull == nil && uneventful && len(totals.Alerts) == 0) {
		return nil
	}
	var md strings.Builder
	fmt.Fprintf(&md, "\n### Fumehood: %s\n\n| | |\n|---|---|\n", r.Outcome)
	row := func(name, cell string) {
		if cell != "" {
			fmt.Fprintf(&md, "| %s | %s |\n", name, cell)
		}
	}
	code := func(texts ...redact.Text) string {
		var cells []string
		for _, text := range texts {
			if text.String() != "" {
				cells = append(cells, outbox.CodeInCell(text.String()))
			}
		}
		return strings.Join(cells, ", ")
	}
	row("Why", code(r.Reason))
	row("Comment", code(r.CommentURL))
	row("Tree", code(r.Digest, r.Workspace))
	row("Isolation", code(r.Isolation))
	row("GitHub scopes", code(r.Scopes...))
	if j.sandbox != nil {
		row("Work", fmt.Sprintf("%d programs, %d model requests, %d tokens", totals.Programs, r.Usage.Requests, r.Usage.InputTokens+r.Usage.OutputTokens))
		row("Masked", orNothing(totals.Masked.List(outbox.CodeInCell)))
		row("Refused", orNothing(totals.Refused.List(outbox.CodeInCell)))
	}
	for _, a := range totals.Alerts {
		row("**Alert:** "+a.Kind.Title(), a.List(outbox.CodeInCell))
	}
	for _, note := range r.Notes {
		row("Note", code(note))
	}
	if len(r.RefusedHosts) > 0 {
		md.WriteString("\nTo let the agent reach a refused host, add its line:\n\n")
		for _, line := range r.RefusedHosts {
			fmt.Fprintf(&md, "    %s\n", textfile.Printable(line.String()))
		}
	}
	// The agent can cause notes and alerts, which must not crowd the review out.
	table := md.String()
	if len(table) > maxSummaryTable-100 {
		table = table[:strings.LastIndexByte(table[:maxSummaryTable-100], '\n')] + "\n| … | the rest is in report.json |\n"
	}
	if j.shown.String() != "" {
		table += "\n### The review, written by an AI agent\n\n" + j.shown.String() + "\n"
	}
	return actions.AddSummary(j.text(table))
}

func orNothing(list string) string {
	if list == "" {
		return "nothing"
	}
	return list
}
