// Package outbox turns what an agent left behind into one checked Review.
//
// Nothing that comes in is trusted. Only Checker makes a Review, and each of
// its texts has been redacted, as source and as rendered, and rewritten as
// safe Markdown. The parsing is done by a child that knows no secret; see [Tasks].
package outbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/redact"
)

// The names in an outbox, and in a result directory.
const (
	reviewFile   = "review.md"
	findingsFile = "findings.json"
	sarifFile    = "findings.sarif"
	filesDir     = "files"
)

// PatchFile is the name under which a Source's Patch is saved.
const PatchFile = "changes.patch"

// OnSecret says what a secret in the outbox leads to.
type OnSecret string

// The values of OnSecret. Any other means Auto.
const (
	Auto   OnSecret = "auto"   // a known secret blocks the review; a pattern's match is masked
	Block  OnSecret = "block"  // either blocks it
	Redact OnSecret = "redact" // either is masked
)

// Checker holds the rules by which reviews are checked.
type Checker struct {
	Redactor      *redact.Redactor
	WithMasks     *redact.Redactor // if not nil, Redactor with the values that the sandbox asked to have masked
	Parser        inspect.Runner   // of [Tasks]
	OnSecret      OnSecret
	RepositoryURL string   // links into it stay live
	LinkHosts     []string // and those to these hosts
	Gated         bool     // an empty list of findings is a review, since a gate needs one
	Proofs        bool     // the findings' proofs are read, for [Review.Prove]
}

// Source is all that an agent said.
type Source struct {
	Outbox    *os.Root // no process may be left that can change it
	Drafts    []Draft
	Submitted *review.Answer // takes the place of review.md and findings.json
	Answer    string         // the last message: its text and its findings stand in for those that are missing
	Patch     []byte         // what it changed in an overlay
	Workspace string         // the agent's working directory, for findings with absolute paths

	// OnDiff reports whether lines of the workspace can take a suggestion. Without
	// it, Patch is only saved.
	OnDiff func(path string, first, last int) bool
}

// Draft is a comment or review that the agent tried to post itself.
type Draft struct {
	Body     string
	Findings []review.Entry
}

// Blocked is the error for an outbox that holds a secret which OnSecret does
// not allow to be masked. Nothing of that outbox may be published.
type Blocked struct {
	Secret string      // the name of a known secret, or a rule's id
	Known  bool        // whether it is a known secret
	Where  redact.Text // such as "review.md"
}

func (b *Blocked) Error() string {
	if b.Known {
		return fmt.Sprintf("%s holds the secret %s, so nothing was published", b.Where, b.Secret)
	}
	return fmt.Sprintf("%s holds what looks like a secret (rule %s), so nothing was published", b.Where, b.Secret)
}

// Check reads and checks src. The error is a *Blocked, a *TooLarge, or says why
// the check could not be completed.
func (c Checker) Check(ctx context.Context, src Source) (*Review, error) {
	return c.check(ctx, src, true)
}

// CheckSaved checks a result directory as if an agent had written it. A review
// that Save wrote comes back unchanged.
func (c Checker) CheckSaved(ctx context.Context, dir string) (*Review, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("reading the result directory: %w", err)
	}
	defer root.Close()
	r, err := c.check(ctx, Source{Outbox: root}, false)
	if err != nil {
		return nil, err
	}
	return r, r.lost
}

func (c Checker) check(ctx context.Context, src Source, isOutbox bool) (*Review, error) {
	in := c.newInspection(ctx)
	left, err := in.read(src.Outbox, isOutbox)
	if err != nil {
		return nil, err
	}
	var answer, written review.Answer
	if src.Submitted != nil {
		left.review, left.findings = src.Submitted.Text, src.Submitted.Findings
	} else {
		answer = in.splitAnswer(anAnswer, src.Answer)
	}
	if isOutbox && strings.Contains(left.review, "```") { // a command that follows prompt.md ends with a block of findings
		written = in.splitAnswer(reviewFile, left.review)
		left.review = written.Text
	}
	strays := len(in.omissions)
	r := &Review{checker: c}
	var entries []review.Entry
	for _, file := range append([]report{{findingsFile, cmp.Or(left.findings, answer.Findings)}, {reviewFile, written.Findings}}, left.reports...) {
		parsed := in.parseFindings(file.name, file.text)
		entries, r.fromLinter = append(entries, parsed.Entries...), r.fromLinter || parsed.IsReport || isReport(file.name)
	}
	text := []string{left.review}
	for _, draft := range src.Drafts {
		text, entries = append(text, draft.Body), append(entries, draft.Findings...)
	}
	r.text, r.fixed, r.patch = in.text(text, answer.Text), in.fixed(entries), in.redact(PatchFile, in.masked(PatchFile, string(src.Patch)))
	suggested, mention := in.suggestions(r.patch, src.OnDiff)
	r.findings = in.findings(append(entries, suggested...), src.Workspace)
	problems := in.omissions[strays:]
	r.fromLinter = r.fromLinter && len(problems) == 0
	switch {
	case !r.Empty():
	case strings.TrimSpace(left.review) != "" || len(problems) > 0:
		r.lost = nothingLeft(problems)
	case r.fromLinter || written.Findings != "" || c.Gated && strings.TrimSpace(left.findings) != "":
		r.text = in.markdown(reviewFile, "No findings.")
	}
	if mention != "" && !r.Empty() {
		r.text = in.markdown(reviewFile, r.text.String()+"\n\n"+mention)
	}
	r.lost = cmp.Or(in.lost, r.lost)
	r.artifacts = in.artifacts(src.Outbox, left.filesDir)
	if err := in.finish(); err != nil {
		return nil, err
	}
	r.masks, r.omissions = in.masks, in.omissions
	return r, nil
}

const anAnswer = "the agent's answer"

func (in *inspection) splitAnswer(where, text string) review.Answer {
	if text == "" || len(text) > 2*maxTextBytes { // too large, which matters only if it is needed
		return review.Answer{Text: text}
	}
	answer, err := answerTask.Run(in.ctx, in.Parser, in.withoutKnown(where, text))
	in.fail(err)
	return answer
}

// nothingLeft is the error for a review that was written, and lost on the way.
func nothingLeft(omissions []Omission) error {
	why := reviewFile + " has only comments or invisible characters"
	if len(omissions) > 0 {
		why = fmt.Sprintf("%s: %s", omissions[0].What, omissions[0].Why)
	}
	return fmt.Errorf("nothing of the review can be shown (%s); correct what the command writes", why)
}

// text makes one text of the parts that differ, or else of the fallback.
func (in *inspection) text(parts []string, fallback string) redact.Text {
	var kept []string
	seen, size := map[string]bool{"": true}, 0
	add := func(where, part string) {
		if size += len(part); size > maxTextBytes {
			in.fail(&TooLarge{What: "the review's text", Limit: "1 MiB"})
			return
		}
		// Each part alone, so that an open fence in one does not swallow the next.
		if safe := in.markdown(where, in.masked(where, part)).String(); !seen[safe] {
			seen[safe], kept = true, append(kept, safe)
		}
	}
	add(reviewFile, parts[0])
	for _, part := range parts[1:] {
		add("a comment that the agent drafted", part)
	}
	if len(kept) == 0 {
		add(anAnswer, fallback)
	}
	return in.markdown(reviewFile, strings.Join(kept, "\n\n"))
}

// CodeInCell returns any text as inline code for a cell of a table, which cannot
// end early, hide anything or notify anyone. It does not redact.
func CodeInCell(text string) string { return markdown.CodeInCell(text) }
