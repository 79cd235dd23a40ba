package outbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/redact"
)

const (
	crossCheckTimeout = 30 * time.Second
	maxRounds         = 6
	maxOmissions      = 100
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

func (in *inspection) record(where string, found ...redact.Finding) {
	place := in.quietly(where)
	for _, f := range found {
		in.judge(place, f)
		in.masks = append(in.masks, Mask{Secret: f.Rule, Known: f.Known, Where: place})
	}
}

func (in *inspection) judge(where redact.Text, f redact.Finding) {
	if in.OnSecret == Block || in.OnSecret != Redact && f.Known {
		in.fail(&Blocked{Secret: f.Rule, Known: f.Known, Where: where})
	}
}

// screen applies OnSecret to bytes of which only a part may get to be redacted.
func (in *inspection) screen(where string, raw []byte) {
	_, found := in.Redactor.KnownOnly().Redact(string(raw))
	for _, f := range found {
		in.judge(in.quietly(where), f)
	}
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
	if text == "" {
		return redact.Text{}
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, "\ufffd"))
	text = colourCode().ReplaceAllLiteralString(text, "")
	for round := 1; round <= 2*maxRounds && in.ctx.Err() == nil; round++ {
		source := in.redact(where, text)
		doc := in.rewrite(where, source.String())
		if doc.Source == text && source.String() == text {
			in.pass(text, doc.Shown)
			return source
		}
		if text = doc.Source; round == maxRounds {
			text = markdown.CodeBlock("", text)
		}
	}
	in.fail(errors.Join(fmt.Errorf("%s could not be made safe to show, so nothing was published", where), in.ctx.Err()))
	return redact.Text{}
}

// rewrite makes source safe, and masks the secrets that only rendering shows.
func (in *inspection) rewrite(where, source string) markdown.Document {
	links := markdown.Links{Repository: in.RepositoryURL, Hosts: in.LinkHosts}
	doc := markdown.Rewrite(source, links, nil)
	want := in.redact(where, doc.Shown).String()
	if want == doc.Shown {
		return doc
	}
	doc = markdown.Rewrite(source, links, func(shown string) string { return in.quietly(shown).String() })
	if doc.Shown != want { // a secret spans blocks: give up the layout
		return markdown.Document{Source: markdown.CodeBlock("", want), Shown: want}
	}
	return doc
}

// pass notes texts that are about to leave.
func (in *inspection) pass(texts ...string) {
	for _, text := range texts {
		if text = strings.TrimSuffix(text, "\n"); !in.passed[text] {
			in.passed[text], in.order = true, append(in.order, text)
		}
	}
}

// finish has gitleaks' own detector look over all that passed. What it finds
// cannot be masked, since it does not say where exactly.
func (in *inspection) finish() error {
	if in.err != nil || len(in.order) == 0 {
		return in.err
	}
	ctx, cancel := context.WithTimeout(in.ctx, crossCheckTimeout)
	defer cancel()
	// The line between the texts keeps a rule from joining one's end to the next one's start.
	found, err := crossCheck(ctx, strings.Join(in.order, "\n(next)\n"))
	switch {
	case err != nil:
		return fmt.Errorf("nothing was published: %w", err)
	case len(found) > 0:
		return &Blocked{Secret: found[0].Rule, Where: in.quietly("the redacted review")}
	}
	return nil
}

// crossCheck is a variable so that tests can play a miss of the redactor's.
var crossCheck = redact.CrossCheck
