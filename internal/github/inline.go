package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/redact"
)

// maxInline keeps a review readable, and within what GitHub creates in one request.
const maxInline = 50

// placed is a finding whose lines are in the diff.
type placed struct {
	outbox.Finding
	index  int    // among the review's findings
	path   string // as GitHub lists it
	marker string // opens the comment; the same on a later run, even if the line has moved
}

type inlineResult struct {
	left             []outbox.Finding // for the text
	posted, repeated int
	err              error
}

func (r inlineResult) summary() string {
	var parts []string
	if r.posted > 0 {
		parts = append(parts, fmt.Sprintf("%d new", r.posted))
	}
	if r.repeated > 0 {
		parts = append(parts, fmt.Sprintf("%d from an earlier run", r.repeated))
	}
	if parts == nil {
		return ""
	}
	return "*Inline comments: " + strings.Join(parts, ", ") + ".*"
}

// postInline posts the findings that fit the diff and are new. What it cannot
// post, for whatever reason, is left for the text.
func (t *thread) postInline(ctx context.Context, findings []outbox.Finding) (result inlineResult) {
	files, _, err := t.changedFiles(ctx, t.pull)
	if err != nil {
		return inlineResult{left: findings, err: failure("reading the pull request's files", err)}
	}
	earlier, err := t.inlineMarkers(ctx)
	if err != nil {
		return inlineResult{left: findings, err: err}
	}
	var fresh []placed
	done := map[int]bool{}
	for _, p := range t.place(findings, files) {
		if earlier[p.marker] {
			done[p.index] = true
			result.repeated++
		} else if len(fresh) < maxInline {
			fresh = append(fresh, p)
		}
	}
	fresh, result.err = t.review(ctx, fresh)
	for _, p := range fresh {
		done[p.index] = true
		result.posted++
	}
	for i, f := range findings {
		if !done[i] {
			result.left = append(result.left, f)
		}
	}
	return result
}

// place returns the findings that GitHub would accept as inline comments.
func (t *thread) place(findings []outbox.Finding, files []*api.CommitFile) []placed {
	byName := map[string]*api.CommitFile{}
	for _, f := range files {
		byName[f.GetFilename()] = f
	}
	var all []placed
	for i, f := range findings {
		name := f.Path.String()
		// Models copy the prefix of a diff's header.
		file := cmp.Or(byName[name], byName[strings.TrimPrefix(name, "b/")], byName[strings.TrimPrefix(name, "a/")])
		if file == nil || len(f.Body.String()) > maxBodyBytes-ownWordsBytes {
			continue
		}
		if line, ok := lineInDiff(hunks(file), f); ok {
			id := fingerprint(t.step, file.GetFilename(), string(f.Side), strings.TrimSpace(line), strings.Join(strings.Fields(f.Body.String()), " "))
			all = append(all, placed{Finding: f, index: i, path: file.GetFilename(), marker: "<!-- fumehood v1 finding " + id + " -->"})
		}
	}
	return all
}

// lineInDiff returns the text of f's last line, if all its lines are in one hunk.
func lineInDiff(hunks []*gitdiff.TextFragment, f outbox.Finding) (string, bool) {
	for _, hunk := range hunks {
		number, onSide := hunk.NewPosition, gitdiff.Line.New
		if f.Side == outbox.Left {
			number, onSide = hunk.OldPosition, gitdiff.Line.Old
		}
		if int64(cmp.Or(f.StartLine, f.Line)) < number {
			break
		}
		for _, line := range hunk.Lines {
			if !onSide(line) {
				continue
			}
			if number == int64(f.Line) {
				return line.Line, true
			}
			number++
		}
	}
	return "", false
}

// inlineMarkers returns the first lines of our inline comments.
func (t *thread) inlineMarkers(ctx context.Context) (map[string]bool, error) {
	comments, err := all(func(page api.ListOptions) ([]*api.PullRequestComment, *api.Response, error) {
		return t.api.PullRequests.ListComments(ctx, t.owner, t.name, t.pull.Number, &api.PullRequestListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, failure("reading the inline comments", err)
	}
	markers := map[string]bool{}
	for _, c := range comments {
		if t.isOurs(c.GetUser()) {
			first, _, _ := strings.Cut(c.GetBody(), "\n")
			markers[strings.TrimSpace(first)] = true
		}
	}
	return markers, nil
}

// review posts the findings as one review, and returns those that are now on
// the pull request. After a failure it looks at what GitHub kept, which can be
// all, nothing, or the review without its comments.
func (t *thread) review(ctx context.Context, findings []placed) ([]placed, error) {
	names := []string{t.pull.Head.SHA}
	for _, f := range findings {
		names = append(names, f.marker)
	}
	marker := "<!-- fumehood v1 review " + fingerprint(names...) + " -->"
	var err error
	for attempt, refused := 1, false; len(findings) > 0 && attempt <= maxAttempts; attempt++ {
		if err = t.createReview(ctx, marker, findings); err == nil {
			return findings, nil
		}
		invalid := statusOf(err) == http.StatusUnprocessableEntity
		if !invalid && !isUncertain(err) || t.patience.backOff(ctx, attempt) != nil {
			break
		}
		if kept, exists, lookErr := t.keptOf(ctx, marker, findings); lookErr != nil || exists {
			if len(kept) == len(findings) {
				err = nil
			}
			return kept, err
		}
		if invalid {
			if refused {
				break
			}
			// GitHub does not say which comment it disliked. Ranges have the most rules.
			refused, findings = true, slices.DeleteFunc(findings, func(f placed) bool { return f.StartLine != 0 })
		}
	}
	return nil, err
}

func (t *thread) createReview(ctx context.Context, marker string, findings []placed) error {
	text := func(body redact.Text) *string { return new(body.String()) }
	request := &api.PullRequestReviewRequest{
		CommitID: &t.pull.Head.SHA, Event: new("COMMENT"),
		Body: text(t.config.Redactor.Sprintf("%s\n\nFindings of an AI agent in Fumehood, on commit %s.", marker, short(t.pull.Head.SHA))),
	}
	for _, f := range findings {
		comment := &api.DraftReviewComment{Path: &f.path, Line: &f.Line, Side: new(string(f.Side)), Body: text(t.config.Redactor.Sprintf("%s\n\n%s", f.marker, f.Body))}
		if f.StartLine != 0 {
			comment.StartLine, comment.StartSide = &f.StartLine, comment.Side
		}
		request.Comments = append(request.Comments, comment)
	}
	if _, _, err := t.api.PullRequests.CreateReview(ctx, t.owner, t.name, t.pull.Number, request); err != nil {
		return writeFailure("posting the inline comments", err)
	}
	return nil
}

// keptOf reports whether the review exists, and which of the findings it holds.
func (t *thread) keptOf(ctx context.Context, marker string, findings []placed) (kept []placed, exists bool, err error) {
	reviews, err := all(func(page api.ListOptions) ([]*api.PullRequestReview, *api.Response, error) {
		return t.api.PullRequests.ListReviews(ctx, t.owner, t.name, t.pull.Number, &page)
	})
	exists = slices.ContainsFunc(reviews, func(r *api.PullRequestReview) bool {
		return t.isOurs(r.GetUser()) && strings.HasPrefix(r.GetBody(), marker)
	})
	if !exists {
		return nil, false, err
	}
	markers, err := t.inlineMarkers(ctx)
	return slices.DeleteFunc(slices.Clone(findings), func(f placed) bool { return !markers[f.marker] }), true, err
}
