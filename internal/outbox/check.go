package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/redact"
)

const (
	maxRounds    = 6
	maxOmissions = 100
)

// inspection is the state of one check. Its first failure sticks, and finish
// returns it.
type inspection struct {
	Checker
	ctx       context.Context
	masks     []Mask
	omissions []Omission
	passed    map[string]bool // every form of every text, for the cross-check
	order     []string
	err       error
	lost      error // see Review.Lost
}

func (c Checker) newInspection(ctx context.Context) *inspection {
	return &inspection{Checker: c, ctx: ctx, passed: map[string]bool{"": true}}
}

// fail keeps the first error, unless a later one tells of a secret.
func (in *inspection) fail(err error) {
	var blocked *Blocked
	if in.err == nil || !errors.As(in.err, &blocked) && errors.As(err, &blocked) {
		in.err = err
	}
}

// quietly redacts text that is scanned, or has been, under another name.
func (in *inspection) quietly(text string) redact.Text {
	masked, _ := in.Redactor.Redact(text)
	return masked
}

// redact masks text, and applies OnSecret to what it held.
func (in *inspection) redact(where, text string) redact.Text {
	masked, found := in.Redactor.Redact(text)
	if masked.String() != text {
		in.record(where, found...)
	}
	return masked
}

// masked hides the values that the sandbox named. That is done once, after
// parsing: in every round, a well-chosen value could keep a text from settling.
func (in *inspection) masked(where, text string) string {
	if in.WithMasks == nil {
		return text
	}
	masked, found := in.WithMasks.Redact(text)
	in.record(where, found...)
	return masked.String()
}

func (in *inspection) record(where string, found ...redact.Finding) {
	place := in.quietly(where)
	for _, f := range found {
		if in.OnSecret == Block || in.OnSecret != Redact && f.Known {
			in.fail(&Blocked{Secret: f.Rule, Known: f.Known, Where: place})
		}
		in.masks = append(in.masks, Mask{Secret: f.Rule, Known: f.Known, Where: place})
	}
}

// withoutKnown masks the known secrets in text that the child is to parse, and
// applies OnSecret to them. Rules wait until then: a mask of theirs could break JSON.
func (in *inspection) withoutKnown(where, text string) string {
	var masked strings.Builder
	w := in.Redactor.KnownOnly().NewWriter(&masked, redact.OnFinding(func(f redact.Finding) { in.record(where, f) }))
	_, _ = io.WriteString(w, text) // a Builder does not fail
	_ = w.Close()
	return masked.String()
}

// isOver reports that no more is to be asked of the child: after a failure, each
// task would start another and perhaps wait for it in vain.
func (in *inspection) isOver() bool {
	_, failed := errors.AsType[*inspect.Failure](in.err)
	_, blocked := errors.AsType[*Blocked](in.err)
	return failed || blocked
}

func (in *inspection) omit(what, format string, args ...any) {
	switch {
	case len(in.omissions) < maxOmissions:
		in.omissions = append(in.omissions, Omission{What: in.quietly(what), Why: in.Redactor.Sprintf(format, args...)})
	case len(in.omissions) == maxOmissions:
		in.omissions = append(in.omissions, Omission{What: in.quietly("more"), Why: in.quietly("too many to list")})
	}
}

// colourCode matches what a linter's output brings into a review.
var colourCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*[mK]`) })

// markdown redacts and rewrites text until neither changes it. What it returns
// has therefore been parsed and scanned in its final form, and a second check
// leaves it as it is.
func (in *inspection) markdown(where, text string) redact.Text {
	if text == "" || in.isOver() {
		return redact.Text{}
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, "\ufffd"))
	text = colourCode().ReplaceAllLiteralString(text, "")
	for round := 1; round <= 2*maxRounds && in.ctx.Err() == nil; round++ {
		source := in.redact(where, text)
		safe, shown, err := in.rewrite(where, source.String())
		if err != nil {
			in.fail(err)
			return redact.Text{}
		} else if safe == text && source.String() == text {
			in.pass(text, shown)
			return source
		}
		if text = safe; round == maxRounds {
			text = markdown.CodeBlock("", text)
		}
	}
	in.fail(errors.Join(fmt.Errorf("%s could not be made safe to show, so nothing was published", where), in.ctx.Err()))
	return redact.Text{}
}

// rewrite makes source safe, and masks the secrets that only rendering shows.
func (in *inspection) rewrite(where, source string) (safe, shown string, err error) {
	request := rewriting{Source: source, Links: markdown.Links{Repository: in.RepositoryURL, Hosts: in.LinkHosts}, Masked: map[string]string{}}
	doc, err := rewriteTask.Run(in.ctx, in.Parser, request)
	shown = strings.Join(doc.Shown, "\n")
	want := in.redact(where, shown).String()
	if want == shown {
		return doc.Source, shown, err
	}
	for _, block := range doc.Shown {
		if masked := in.quietly(block).String(); masked != block {
			request.Masked[block] = masked
		}
	}
	doc, err = rewriteTask.Run(in.ctx, in.Parser, request)
	if strings.Join(doc.Shown, "\n") != want { // a secret spans blocks: give up the layout
		return markdown.CodeBlock("", want), want, err
	}
	return doc.Source, want, err
}

// pass notes texts that are about to leave.
func (in *inspection) pass(texts ...string) {
	for _, text := range texts {
		if text = strings.TrimSuffix(text, "\n"); !in.passed[text] {
			in.passed[text], in.order = true, append(in.order, text)
		}
	}
}

// finish has gitleaks' rules, as they are written, applied to all that passed.
// What they find now the redactor has missed, so it is not trusted to mask it.
func (in *inspection) finish() error {
	if in.err != nil || len(in.order) == 0 {
		return in.err
	}
	// The line between the texts keeps a rule from joining one's end to the next one's start.
	found, err := crossCheckTask.Run(in.ctx, in.Parser, strings.Join(in.order, "\n(next)\n"))
	if len(found) > 0 {
		return &Blocked{Secret: in.quietly(found[0].Rule).String(), Where: in.quietly("the redacted review")}
	}
	return err
}
