package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Review is a review of a pull request.
type Review struct {
	ID       int64           `json:"-"`
	Author   string          `json:"-"`
	Commit   string          `json:"commit_id"`
	Event    string          `json:"event"` // empty while pending
	Body     string          `json:"body"`
	Comments []InlineComment `json:"comments"`

	files []*gitdiff.File // the change that it is of, once needed
}

// InlineComment is a review's comment on lines of the diff, with its thread.
type InlineComment struct {
	ID        int64  `json:"-"`
	Path      string `json:"path"`
	Line      int64  `json:"line"`
	Side      string `json:"side"`
	StartLine int64  `json:"start_line"`
	StartSide string `json:"start_side"`
	Body      string `json:"body"`

	Replies    []Comment `json:"-"`
	ResolvedBy string    `json:"-"` // empty while the thread is open
}

// Reviews returns the reviews, oldest first.
func (p *Pull) Reviews() []Review {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	var all []Review
	for _, r := range p.reviews {
		all = append(all, *r)
		all[len(all)-1].Comments = slices.Clone(r.Comments)
	}
	return all
}

var reviewStates = map[string]string{"": "PENDING", "COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}

func (p *Pull) reviewJSON(r *Review) object {
	return object{
		"id": r.ID, "user": userJSON(r.Author), "body": r.Body, "state": reviewStates[r.Event], "commit_id": r.Commit,
		"html_url": fmt.Sprintf("%s#pullrequestreview-%d", p.htmlURL(), r.ID),
	}
}

func (s *Server) routeReviews() {
	s.pullRoute("GET /repo/pulls/{number}/reviews", "pull_requests:read", func(c call, p *Pull) {
		var all []object
		for _, r := range p.reviews {
			all = append(all, p.reviewJSON(r))
		}
		s.page(c, all)
	})
	s.pullRoute("POST /repo/pulls/{number}/reviews", "pull_requests:write", func(c call, p *Pull) {
		r := &Review{Author: c.who.Login}
		if !c.decode(r) {
			return
		}
		r.Commit = cmp.Or(r.Commit, p.Head)
		if problem := p.reviewProblem(r); problem != "" {
			fail(c.w, http.StatusUnprocessableEntity, "Unprocessable Entity", problem)
			return
		}
		r.ID = s.newID()
		for i := range r.Comments {
			r.Comments[i].ID = s.newID()
		}
		p.reviews = append(p.reviews, r)
		reply(c.w, http.StatusOK, p.reviewJSON(r))
	})
}

// reviewProblem returns why GitHub would refuse the whole review, if it would.
func (p *Pull) reviewProblem(r *Review) string {
	switch {
	case reviewStates[r.Event] == "":
		return "Variable $event of type PullRequestReviewEvent was provided invalid value"
	case (r.Body != "" || r.Event == "COMMENT" || r.Event == "REQUEST_CHANGES") && bodyProblem(r.Body) != "":
		return bodyProblem(r.Body)
	case !slices.ContainsFunc(p.pushes, func(push push) bool { return push.after == r.Commit }):
		return "The commitOID is not part of the pull request"
	case slices.ContainsFunc(p.reviews, func(old *Review) bool { return old.Author == r.Author && old.Event == "" }):
		return "User can only have one pending review per pull request"
	case r.Event == "APPROVE" && r.Author == p.author():
		return "Can not approve your own pull request"
	}
	files := p.s.changes(p.Base, r.Commit)
	for _, comment := range r.Comments {
		if problem := cmp.Or(bodyProblem(comment.Body), placeProblem(comment, files)); problem != "" {
			return problem
		}
	}
	return ""
}

func placeProblem(c InlineComment, files []*gitdiff.File) string {
	i := slices.IndexFunc(files, func(f *gitdiff.File) bool { return pathOf(f) == c.Path })
	if i < 0 {
		return "Path could not be resolved"
	}
	hunkOf := func(side string, line int64) int {
		return slices.IndexFunc(files[i].TextFragments, func(h *gitdiff.TextFragment) bool {
			if side == "LEFT" {
				return h.OldPosition <= line && line < h.OldPosition+h.OldLines
			}
			return (side == "" || side == "RIGHT") && h.NewPosition <= line && line < h.NewPosition+h.NewLines
		})
	}
	switch hunk := hunkOf(c.Side, c.Line); {
	case hunk < 0:
		return "Line could not be resolved"
	case c.StartLine == 0:
	case c.StartLine >= c.Line:
		return "Pull request review thread start line must precede the end line."
	case hunkOf(c.StartSide, c.StartLine) != hunk:
		return "Pull request review thread start line must be part of the same hunk as the line."
	}
	return ""
}
