package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/snapshot"
)

// announce says in the log how the run ended.
func announce(rec *record.Record, to *destination, end outcome) {
	r, totals := &rec.Report, rec.Totals()
	for _, a := range totals.Alerts {
		rec.Say(actions.Warning, "alert: %s: %s", a.Kind.Title(), a.List(func(s string) string { return textfile.Words([]string{s}) }))
	}
	for _, line := range r.RefusedHosts {
		rec.Say(actions.Info, "to let the agent through, add: %s", line)
	}
	if r.CommentURL.String() != "" && (end.kind == audit.Published || end.delivered) {
		rec.Say(actions.Info, "published: %s", r.CommentURL)
	}
	switch noReview := end.kind == audit.NoReview; { // which is as loud as a review was expected
	case end.status == record.StatusGate && end.kind != audit.Failed:
		rec.Log.Say(actions.Error, r.Reason)
	case noReview && end.status != 0:
		rec.Log.Say(actions.Error, r.Reason)
	case noReview && to.pull != nil:
		rec.Log.Say(actions.Warning, r.Reason)
	case noReview && to.isReview():
		rec.Log.Say(actions.Info, r.Reason)
	case noReview, end.kind == audit.Reviewed, end.kind == audit.Published:
	case end.kind == audit.Skipped:
		rec.Say(actions.Notice, "skipped: %s", r.Reason)
	default:
		rec.Say(actions.Error, "%s: %s", r.Outcome, r.Reason)
	}
	if digest, err := snapshot.ParseDigest(r.Digest.String()); err == nil && rec.Dir() != "" {
		rec.Say(actions.Info, "tree %s, audit head %s, result in %s", digest.Short(), totals.Chain.Head, rec.Dir())
	}
}

func setOutputs(rec *record.Record, mode plan.Mode, t *tally) (err error) {
	if mode == plan.Step || !actions.OutputFile.Provided() { // a step's are its own
		return nil
	}
	var findings, severity string
	if t != nil {
		findings, severity = fmt.Sprint(t.findings), t.evidence.Worst.String()
	}
	for _, output := range [][2]string{
		{"outcome", string(rec.Report.Outcome)}, {"digest", rec.Report.Digest.String()}, {"result-dir", rec.Dir()}, {"comment-url", rec.Report.CommentURL.String()},
		{"findings", findings}, {"severity", severity},
	} {
		err = errors.Join(err, actions.OutputFile.Set(rec.Text(output[0]), rec.Text(output[1])))
	}
	return err
}

func writeSummary(rec *record.Record, to *destination, end outcome) error {
	r, totals := &rec.Report, rec.Totals()
	uneventful := (end.kind == audit.NoReview || end.kind == audit.Failed) && !end.delivered
	if !actions.SummaryFile.Provided() || (to.request.Mode == plan.Step && to.pull == nil && uneventful && len(totals.Alerts) == 0) {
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
	if rec.Dir() != "" && r.Isolation.String() != "" {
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
	if end.shown.String() != "" {
		table += "\n### The review, written by an AI agent\n\n" + end.shown.String() + "\n"
	}
	return actions.AddSummary(rec.Text(table))
}

func orNothing(list string) string {
	if list == "" {
		return "nothing"
	}
	return list
}
