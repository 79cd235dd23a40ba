// Package publish puts a checked review on a pull request, on any forge: one
// comment for each step, which later runs edit, and a thread for each finding.
package publish

import (
	"context"
	"errors"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/redact"
)

// ownWordsBytes of a comment are kept for the marker, the footer and a notice.
const ownWordsBytes = 2048

// Step is one workflow step's presence on a pull request.
type Step struct {
	forge    forge.Conversation
	pull     *forge.Pull
	name     string
	redactor *redact.Redactor
	comments []forge.Comment // the step's, oldest first; normally one at most
}

// NewStep makes no request. The key tells this step's comment from other steps'.
func NewStep(f forge.Forge, pull *forge.Pull, key string, redactor *redact.Redactor) *Step {
	return &Step{forge: f.Conversation(pull), pull: pull, name: fingerprint(key), redactor: redactor}
}

// Post is what is published.
type Post struct {
	Review     *outbox.Review
	Findings   []outbox.Finding // those of the review that are to be posted
	Inline     bool             // findings become threads where the diff allows
	Statements []Statement

	// The footer's facts. They may come from a result directory, so each is
	// checked for its form.
	Digest    string // of the tree: sha256:HEX
	Commit    string // the head that was reviewed
	Isolation string
	Writable  bool
	RunURL    string // optional
}

// Published is what Publish did.
type Published struct {
	URL string // of the step's comment
	// InlineError is why findings that belong inline are in the text instead.
	InlineError error
	// Superseded is set if the comment was left alone, because it already
	// holds a review of the newer head.
	Superseded bool
	// Outdated is set if the head has moved on from the reviewed commit.
	Outdated bool
}

// Publish posts a review that is not empty. Whatever fails on the way, or in
// an earlier try, nothing appears twice.
func (s *Step) Publish(ctx context.Context, post Post) (Published, error) {
	if err := post.validate(); err != nil {
		return Published{}, err
	}
	if err := s.refresh(ctx); err != nil {
		return Published{}, err
	}
	head, err := s.forge.Head(ctx)
	if err != nil {
		return Published{}, err
	}
	if s.isNewerThan(post.Commit, head) {
		return Published{URL: s.comments[0].URL, Superseded: true}, nil
	}
	published := Published{Outdated: head != post.Commit}
	// Checked before the first write, so that a refusal publishes nothing.
	inline := inlineResult{left: post.Findings}
	body, err := s.compose(ctx, post, published.Outdated, inline)
	if err != nil {
		return published, err
	}
	if post.Inline && len(post.Findings) > 0 && post.Commit == s.pull.Head.SHA {
		if err := s.takeTurn(ctx, body); err != nil {
			return published, err
		}
		if inline = s.postInline(ctx, post.Findings); errors.Is(inline.err, forge.ErrReadOnly) {
			return published, inline.err
		}
		if body, err = s.compose(ctx, post, published.Outdated, inline); err != nil {
			return published, err
		}
	}
	published.InlineError = inline.err
	published.URL, err = s.write(ctx, body)
	return published, err
}

// compose returns the step's comment.
func (s *Step) compose(ctx context.Context, post Post, outdated bool, inline inlineResult) (string, error) {
	opening := marker{s.name, post.Commit}.String()
	if outdated {
		opening = paragraphs(opening, notice("Commits have been pushed since "+short(post.Commit)+", which this review is of."))
	}
	closing := paragraphs(inline.summary(), "---", smallPrint(post.Statements, s.redactor), post.footer())
	text, err := post.Review.MarkdownWith(ctx, inline.left, forge.MaxBody-ownWordsBytes-len(closing))
	return paragraphs(opening, text.String(), closing), err
}
