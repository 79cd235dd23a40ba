// Package publish puts a checked review on a pull request, on any forge: one
// comment for each step, which later runs edit, and a thread for each finding.
package publish

import (
	"context"
	"errors"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/redact"
)

// ownWordsBytes of a comment are kept for the marker, the footer and a notice.
const ownWordsBytes = 2048

// Step is one workflow step's presence on a pull request.
type Step struct {
	forge    forge.Conversation
	pull     *forge.Pull
	name     string
	follow   Follow
	redactor *redact.Redactor
	comments []forge.Comment // the step's, oldest first; normally one at most
}

// NewStep makes no request. The key tells this step's comment from other steps'.
func NewStep(f forge.Forge, pull *forge.Pull, key string, follow Follow, redactor *redact.Redactor) *Step {
	return &Step{forge: f.Conversation(pull), pull: pull, name: fingerprint(key), follow: follow, redactor: redactor}
}

// Post is what is published.
type Post struct {
	Review     *outbox.Review
	Findings   []outbox.Finding // the first of the review's, or all
	Inline     bool             // findings become threads where the diff allows
	Statements []Statement
	Unread     bool // the model was not shown all changed files
	Partial    bool // the command failed, so a later run must not rest on this one
	// Again has the verdicts on the tests of earlier findings, by their ids.
	Again map[string]review.Verdict

	// The footer's facts. They may come from a result directory, so each is
	// checked for its form.
	Digest    string // of the tree: sha256:HEX
	Commit    string // the head that was reviewed
	Isolation string
	Writable  bool
	Agent     string // optional
	Models    []string
	Usage     audit.Usage
	RunURL    string // optional
}

// Published is what Publish did.
type Published struct {
	URL     string // of the step's comment
	Verdict Verdict
	// ThreadError is why findings that belong in threads are in the text instead,
	// or why a fixed one was not folded.
	ThreadError error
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
	memory, err := s.Recall(ctx)
	if err != nil {
		return Published{}, err
	}
	head, err := s.forge.Head(ctx)
	if err != nil {
		return Published{}, err
	}
	p := memory.plan(post)
	if s.isNewerThan(post.Commit, head) {
		return Published{URL: s.comments[0].URL, Superseded: true, Verdict: p.verdict(post)}, nil
	}
	published := Published{Outdated: head != post.Commit}
	// Checked before the first write, so that a refusal publishes nothing.
	text, err := s.compose(ctx, post, p, published.Outdated)
	if err != nil {
		return published, err
	}
	var hunks map[string][]*gitdiff.TextFragment
	if post.Inline && len(p.fresh) > 0 && post.Commit == s.pull.Head.SHA {
		hunks, published.ThreadError = s.forge.Hunks(ctx)
	}
	if len(forThreads(p.fresh, hunks)) > 0 {
		if err := s.takeTurn(ctx, text); err != nil {
			return published, err
		}
		if memory, err = s.Recall(ctx); err != nil { // another run may have gone first
			return published, err
		}
		p = memory.plan(post)
		published.ThreadError = s.beginThreads(ctx, forThreads(p.fresh, hunks))
		if text, err = s.compose(ctx, post, p, published.Outdated); err != nil {
			return published, err
		}
	}
	if published.URL, err = s.write(ctx, text+p.notes(post, s.pull).String()); err != nil {
		return published, err
	}
	published.ThreadError, published.Verdict = errors.Join(published.ThreadError, s.foldFixed(ctx, p.fixed)), p.verdict(post)
	return published, nil
}

// notes returns what the next run cannot learn from the threads.
func (p plan) notes(post Post, pull *forge.Pull) notes {
	n := notes{Complete: !post.Partial, Base: fingerprint(pull.Base.Ref), Unread: post.Unread, Proven: p.proven(post)}
	for _, f := range p.fresh {
		if !f.inThread {
			n.Findings = append(n.Findings, f.record)
		}
	}
	for _, e := range p.standing {
		if e.thread == nil {
			n.Findings = append(n.Findings, e.record)
		}
	}
	return n
}
