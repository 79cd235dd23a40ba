package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/redact"
)

// maxBodyBytes is GitHub's limit for a comment, which it counts in characters.
// ownWordsBytes of it are kept for the marker, the footer and Outdate's notice.
const (
	maxBodyBytes  = 65_536
	ownWordsBytes = 2048
)

// Post says where and how a review is published.
type Post struct {
	Pull   *Pull
	Key    string // tells this step's comment from other steps'
	Inline bool   // findings become inline comments where the diff allows

	Findings   []outbox.Finding // those of the review that are to be posted
	Statements []Statement

	// The footer's facts. They may come from a result directory, so each is
	// checked for its form.
	Digest    string // of the tree: sha256:HEX
	Commit    string // the head that was reviewed
	Isolation string
	Writable  bool
	RunURL    string // optional
}

// Statement is something that the supervisor measured, such as which files the
// diff hides. It stands in the comment where the agent cannot write.
type Statement struct {
	Text  string   // our own words, with nothing of the pull request's
	Names []string // follow the text as code, and may hold anything
}

// Published is what Publish did.
type Published struct {
	URL string // of the sticky comment
	// InlineError is why findings that belong inline are in the text instead.
	InlineError error
	// Superseded is set if the comment was left alone, because it already
	// holds a review of the newer head.
	Superseded bool
	// Outdated is set if the head has moved on from the reviewed commit.
	Outdated bool
}

// ErrReadOnly reports a token that may not comment.
var ErrReadOnly = errors.New("the token may not comment on this pull request")

// Publish posts a review that is not empty: its findings in one review pinned
// to the commit, and the rest in the step's sticky comment. Whatever fails on
// the way, or in an earlier try, nothing appears twice.
func (c *Client) Publish(ctx context.Context, review *outbox.Review, post Post) (Published, error) {
	if err := post.validate(); err != nil {
		return Published{}, err
	}
	if review.Empty() {
		return Published{}, errors.New("there is no review to publish")
	}
	statements := smallPrint(post.Statements, c.config.Redactor)
	room := maxBodyBytes - ownWordsBytes - len(statements)
	// Checked before the first write, so that a refusal publishes nothing.
	text, err := review.MarkdownWith(ctx, post.Findings, room)
	if err != nil {
		return Published{}, err
	}
	t, err := c.openThread(ctx, post.Pull, post.Key)
	if err != nil {
		return Published{}, err
	}
	head, err := t.currentHead(ctx, post.Pull)
	if err != nil {
		return Published{}, err
	}
	if t.isNewerThan(post.Commit, head) {
		return Published{URL: t.comments[0].GetHTMLURL(), Superseded: true}, nil
	}

	inline := inlineResult{left: post.Findings}
	if post.Inline && len(inline.left) > 0 && post.Commit == post.Pull.Head.SHA {
		if inline = t.postInline(ctx, inline.left); errors.Is(inline.err, ErrReadOnly) {
			return Published{}, inline.err
		}
		if inline.posted+inline.repeated > 0 {
			if text, err = review.MarkdownWith(ctx, inline.left, room); err != nil {
				return Published{}, err
			}
		}
	}
	parts := []string{t.marker(post.Commit).String()}
	if head != post.Commit {
		parts = append(parts, notice("Commits have been pushed since "+short(post.Commit)+", which this review is of."))
	}
	parts = append(parts, text.String(), inline.summary(), "---", statements, post.footer())
	address, err := t.stick(ctx, c.config.Redactor.Sprintf("%s", paragraphs(parts...)))
	return Published{URL: address, InlineError: inline.err, Outdated: head != post.Commit}, err
}

func (p Post) validate() error {
	hex, isDigest := strings.CutPrefix(p.Digest, "sha256:")
	switch {
	case !isDigest || len(hex) != 64 || !isHex(hex):
		return errors.New("the tree's digest is not of the form sha256:HEX")
	case !isCommitID(p.Commit):
		return errors.New("the reviewed commit is not a commit id")
	case p.Isolation == "" || len(p.Isolation) > 20 || strings.Trim(p.Isolation, "abcdefghijklmnopqrstuvwxyz") != "":
		return errors.New("the isolation tier is not a tier's name")
	}
	return nil
}

// footer is small print, which an agent cannot write: it has no HTML.
func (p Post) footer() string {
	tree := "read-only"
	if p.Writable {
		tree = "writable"
	}
	footer := fmt.Sprintf("Written by an AI agent in Fumehood · commit %s · %s tree `%s` · isolation: %s",
		short(p.Commit), tree, p.Digest[:len("sha256:")+32], p.Isolation)
	if u, err := url.Parse(p.RunURL); err == nil && strings.HasPrefix(u.Scheme, "http") && len(p.RunURL) < 500 && !strings.ContainsAny(p.RunURL, "<>() ") {
		footer += " · [run](" + p.RunURL + ")"
	}
	return "<sub>" + footer + "</sub>"
}

// smallPrint gives each statement a paragraph, with the names that fit.
func smallPrint(statements []Statement, redactor *redact.Redactor) string {
	const maxNamesBytes = 4096
	var all []string
	for _, s := range statements {
		var names []string
		size := 0
		for i, name := range s.Names {
			name = outbox.CodeInCell(redactor.Sprintf("%s", name).String())
			if size += len(name) + len(", "); size > maxNamesBytes {
				names = append(names, fmt.Sprintf("and %d more", len(s.Names)-i))
				break
			}
			names = append(names, name)
		}
		all = append(all, "<sub>"+strings.TrimSpace(s.Text+" "+strings.Join(names, ", "))+"</sub>")
	}
	return paragraphs(all...)
}

func short(commit string) string { return "`" + commit[:12] + "`" }

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// writeFailure is failure for a write, which a token may lack the permission for.
func writeFailure(doing string, err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusForbidden && strings.HasPrefix(refused.message, "Resource not accessible by") {
		return fmt.Errorf("%w (GitHub: %s)", ErrReadOnly, refused.message)
	}
	return failure(doing, err)
}
