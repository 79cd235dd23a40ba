package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/redact"
)

// Review is what may be published of an outbox.
type Review struct {
	checker    Checker
	text       redact.Text
	findings   []Finding
	fixed      []string
	fromLinter bool
	proving    bool // the findings' proofs were run
	artifacts  []artifact
	patch      redact.Text
	masks      []Mask
	omissions  []Omission
	lost       error
}

// Mask tells of one secret that was masked.
type Mask struct {
	Secret string // the name of a known secret, or a rule's id
	Known  bool
	Where  redact.Text
}

// Omission tells of a file that was withheld or a finding that was skipped.
// Its texts are redacted, but may hold any character.
type Omission struct {
	What redact.Text
	Why  redact.Text
}

// Empty reports whether there is nothing to post: no text, finding or fix.
func (r *Review) Empty() bool { return r.text.String() == "" && len(r.findings)+len(r.fixed) == 0 }

// Fixed returns the ids of the earlier findings that the agent says are fixed.
func (r *Review) Fixed() []string { return slices.Clone(r.fixed) }

// FromLinter reports whether the findings are a tool's whole list, which names no earlier ones.
func (r *Review) FromLinter() bool { return r.fromLinter }

// Lost says why a review that the agent wrote cannot be read, or is nil. What
// is left of such a review may be saved, but must not pass for the whole.
func (r *Review) Lost() error { return r.lost }

// Text returns the review's text, without the findings.
func (r *Review) Text() redact.Text { return r.text }

// Findings returns the findings: the reproduced ones first, then the most severe,
// and then in the agent's order.
func (r *Review) Findings() []Finding { return slices.Clone(r.findings) }

// TextAlone returns the review without its findings.
func (r *Review) TextAlone() *Review {
	alone := *r
	alone.findings = nil
	return &alone
}

// Masks returns what was masked.
func (r *Review) Masks() []Mask { return slices.Clone(r.masks) }

// Omissions returns what was left out.
func (r *Review) Omissions() []Omission { return slices.Clone(r.omissions) }

const cutNotice = "\n\n*The review was cut here. The whole of it is in the run's result directory.*"

// Markdown returns the text and all findings as one document of at most limit bytes.
func (r *Review) Markdown(ctx context.Context, limit int) (redact.Text, error) {
	return r.MarkdownWith(ctx, r.findings, limit)
}

// MarkdownWith is Markdown with only the given findings.
func (r *Review) MarkdownWith(ctx context.Context, findings []Finding, limit int) (redact.Text, error) {
	var reproduced []Shown
	for _, f := range findings {
		if f.Reproduced() {
			reproduced = append(reproduced, Shown{Finding: f})
		}
	}
	return r.Compose(ctx, reproduced, slices.DeleteFunc(slices.Clone(findings), Finding.Reproduced), limit)
}

// Compose returns the reproduced findings, the text and the other findings, in
// at most limit bytes. The first stand where the agent cannot write.
func (r *Review) Compose(ctx context.Context, reproduced []Shown, others []Finding, limit int) (redact.Text, error) {
	opening, err := r.opening(ctx, reproduced, limit*3/4)
	if err != nil {
		return redact.Text{}, err
	} else if opening == "" {
		return r.agentsWords(ctx, others, limit)
	}
	if len(reproduced) > 0 && r.text.String() != "" {
		opening += "\n\n---"
	}
	text, err := r.agentsWords(ctx, others, limit-len(opening)-len("\n\n"))
	return r.checker.Redactor.Sprintf("%s", strings.TrimSpace(opening+"\n\n"+text.String())), err
}

// agentsWords checks the document again, since joining and cutting make a new text.
func (r *Review) agentsWords(ctx context.Context, findings []Finding, limit int) (redact.Text, error) {
	var joined strings.Builder
	joined.WriteString(r.text.String())
	for i, f := range findings {
		if i == 0 {
			joined.WriteString("\n\n### Findings")
		}
		fmt.Fprintf(&joined, "\n\n**%s**", markdown.Code(f.Place()))
		if f.Side == Left {
			joined.WriteString(" (before the change)")
		}
		fmt.Fprintf(&joined, " · %s\n\n%s", strings.TrimSuffix(f.Severity.String()+" · "+f.ProofLine(), " · "), f.Body)
	}

	const where = "the review"
	in := r.checker.newInspection(ctx)
	whole := in.markdown(where, joined.String())
	text := whole
	for keep := limit - len(cutNotice); len(text.String()) > limit; {
		if keep <= 0 {
			return redact.Text{}, fmt.Errorf("the review does not fit in %d bytes", limit)
		}
		in = r.checker.newInspection(ctx)
		head, _ := whole.Cut(keep)
		// Rewriting closes an open fence, and disarms what a cut code span held.
		text = in.markdown(where, in.markdown(where, head.String()).String()+cutNotice)
		keep -= min(len(text.String())-limit+16, (keep+1)/2)
	}
	if err := in.finish(); err != nil {
		return redact.Text{}, err
	}
	return text, nil
}
