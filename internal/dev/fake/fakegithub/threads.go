package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Threads returns the inline comments of all reviews, oldest first.
func (p *Pull) Threads() (all []InlineComment) {
	for _, r := range p.Reviews() {
		all = append(all, r.Comments...)
	}
	return all
}

// BeginThread posts a review of the head with one comment, in the name of login.
func (p *Pull) BeginThread(login string, comment InlineComment) InlineComment {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	comment.ID = p.s.newID()
	p.reviews = append(p.reviews, &Review{ID: p.s.newID(), Author: login, Commit: p.Head, Event: "COMMENT", Comments: []InlineComment{comment}})
	return comment
}

// Reply answers in a thread in the name of login.
func (p *Pull) Reply(thread InlineComment, login, body string) {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	_, r, i := p.s.findThread(fmt.Sprint(thread.ID))
	r.Comments[i].Replies = append(r.Comments[i].Replies, Comment{ID: p.s.newID(), Author: login, Body: body})
}

// Resolve resolves a thread in the name of login.
func (p *Pull) Resolve(thread InlineComment, login string) {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	_, r, i := p.s.findThread(fmt.Sprint(thread.ID))
	r.Comments[i].ResolvedBy = login
}

func (s *Server) findThread(id string) (*Pull, *Review, int) {
	for _, p := range s.pulls {
		for _, r := range p.reviews {
			if i := slices.IndexFunc(r.Comments, func(m InlineComment) bool { return fmt.Sprint(m.ID) == id }); i >= 0 {
				return p, r, i
			}
		}
	}
	return nil, nil, 0
}

func (s *Server) routeThreads() {
	s.pullRoute("GET /repo/pulls/{number}/comments", "pull_requests:read", func(c call, p *Pull) {
		var all []object
		for _, r := range p.reviews {
			for _, comment := range r.Comments {
				all = append(all, p.inlineJSON(r, comment))
				for _, answer := range comment.Replies {
					m := p.inlineJSON(r, comment)
					m["id"], m["node_id"], m["in_reply_to_id"], m["user"], m["body"] = answer.ID, fmt.Sprint("PRRC_", answer.ID), comment.ID, userJSON(answer.Author), answer.Body
					all = append(all, m)
				}
			}
		}
		s.page(c, all)
	})
	threadRoute := func(method string, handler func(call, *Pull, *Review, int)) {
		s.route(method+" /repo/pulls/comments/{id}", "pull_requests:write", func(c call) {
			if p, r, i := s.findThread(c.r.PathValue("id")); p != nil {
				handler(c, p, r, i)
			} else {
				fail(c.w, http.StatusNotFound, "Not Found")
			}
		})
	}
	threadRoute("PATCH", func(c call, p *Pull, r *Review, i int) {
		if body, ok := c.body(); ok {
			r.Comments[i].Body = body
			reply(c.w, http.StatusOK, p.inlineJSON(r, r.Comments[i]))
		}
	})
	threadRoute("DELETE", func(c call, _ *Pull, r *Review, i int) {
		r.Comments = slices.Delete(r.Comments, i, i+1)
		c.w.WriteHeader(http.StatusNoContent)
	})
}

func (p *Pull) inlineJSON(r *Review, c InlineComment) object {
	comment := object{
		"id": c.ID, "node_id": fmt.Sprint("PRRC_", c.ID), "pull_request_review_id": r.ID, "user": userJSON(r.Author), "body": c.Body,
		"path": c.Path, "side": cmp.Or(c.Side, "RIGHT"), "line": c.Line, "original_line": c.Line, "original_start_line": nil,
		"commit_id": r.Commit, "original_commit_id": r.Commit, "diff_hunk": p.hunkUpTo(r, c),
		"html_url": fmt.Sprintf("%s#discussion_r%d", p.htmlURL(), c.ID),
	}
	if c.StartLine != 0 {
		comment["original_start_line"] = c.StartLine
	}
	return comment
}

// hunkUpTo returns the comment's hunk as far as its line.
func (p *Pull) hunkUpTo(r *Review, c InlineComment) string {
	if r.files == nil {
		r.files = p.s.changes(p.Base, r.Commit)
	}
	for _, f := range r.files {
		for _, hunk := range f.TextFragments {
			text, number, onSide := hunk.Header()+"\n", hunk.NewPosition, gitdiff.Line.New
			if c.Side == "LEFT" {
				number, onSide = hunk.OldPosition, gitdiff.Line.Old
			}
			for _, line := range hunk.Lines {
				if text += line.String(); !onSide(line) {
					continue
				}
				if pathOf(f) == c.Path && number == c.Line {
					return strings.TrimSuffix(text, "\n")
				}
				number++
			}
		}
	}
	return ""
}

// threadGraph is the field reviewThreads.
func (p *Pull) threadGraph(arguments object) any {
	var threads []object
	for _, r := range p.reviews {
		for _, c := range r.Comments {
			thread := object{"id": fmt.Sprint("PRRT_", c.ID), "isResolved": c.ResolvedBy != "", "resolvedBy": nil, "comments": connection(object{"id": fmt.Sprint("PRRC_", c.ID)})}
			if c.ResolvedBy != "" {
				thread["resolvedBy"] = actor(c.ResolvedBy)
			}
			threads = append(threads, thread)
		}
	}
	var start, size int
	_, _ = fmt.Sscan(fmt.Sprint(arguments["after"]), &start) // none is the start
	_, _ = fmt.Sscan(fmt.Sprint(arguments["first"]), &size)
	end := min(start+size, len(threads))
	return object{"nodes": threads[start:end], "pageInfo": object{"hasNextPage": end < len(threads), "endCursor": fmt.Sprint(end)}}
}

// mutations is the root of a mutation. As on GitHub, resolving a thread takes
// write access to the contents too.
func (s *Server) mutations(who Identity, e *execution) object {
	return object{"__typename": "Mutation", "resolveReviewThread": resolver(func(arguments object) any {
		input, _ := arguments["input"].(object)
		_, r, i := s.findThread(strings.TrimPrefix(fmt.Sprint(input["threadId"]), "PRRT_"))
		if r == nil || !who.can("pull_requests:write") || !who.can("contents:write") {
			e.fail("Resource not accessible by integration")
			return nil
		}
		r.Comments[i].ResolvedBy = who.Login
		return object{"thread": object{"id": input["threadId"]}}
	})}
}
