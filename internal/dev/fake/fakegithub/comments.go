package fakegithub

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const maxBody = 65_536

// Comment is a comment in a pull request's conversation.
type Comment struct {
	ID       int64
	Author   string
	Body     string
	URL      string
	Edits    int
	Reaction string // the latest
	created  time.Time
}

// Comment adds a comment in the name of login.
func (p *Pull) Comment(login, body string) Comment {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	return *p.addComment(login, body)
}

// Comments returns the conversation, oldest first.
func (p *Pull) Comments() []Comment {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	var all []Comment
	for _, c := range p.comments {
		all = append(all, *c)
	}
	return all
}

// OnlyComment ends the test unless the conversation holds exactly one comment
// by a bot, and returns that.
func (p *Pull) OnlyComment() Comment {
	p.s.t.Helper()
	var bots []Comment
	for _, c := range p.Comments() {
		if isBot(c.Author) {
			bots = append(bots, c)
		}
	}
	if len(bots) != 1 {
		p.s.t.Fatalf("the pull request has %d comments by bots, want 1: %+v", len(bots), bots)
	}
	return bots[0]
}

func (p *Pull) addComment(login, body string) *Comment {
	c := &Comment{ID: p.s.newID(), Author: login, Body: body, created: p.s.tick()}
	c.URL = fmt.Sprintf("%s#issuecomment-%d", p.htmlURL(), c.ID)
	p.comments = append(p.comments, c)
	return c
}

func (s *Server) commentJSON(c *Comment) object {
	association := "NONE"
	if s.roles[c.Author] != "" {
		association = "COLLABORATOR" // whatever the role
	}
	return object{
		"id": c.ID, "node_id": fmt.Sprintf("IC_%d", c.ID), "body": c.Body, "user": userJSON(c.Author), "html_url": c.URL,
		"author_association": association, "created_at": c.created, "updated_at": c.created.Add(time.Duration(c.Edits) * time.Second),
	}
}

// body reads and checks a request that holds only a comment's text.
func (c call) body() (string, bool) {
	var in struct{ Body string }
	if !c.decode(&in) {
		return "", false
	}
	if problem := bodyProblem(in.Body); problem != "" {
		fail(c.w, http.StatusUnprocessableEntity, "Validation Failed", object{"resource": "IssueComment", "code": "unprocessable", "field": "data", "message": problem})
		return "", false
	}
	return in.Body, true
}

func bodyProblem(body string) string {
	switch {
	case strings.TrimSpace(body) == "":
		return "Body cannot be blank"
	case utf8.RuneCountInString(body) > maxBody:
		return "Body is too long (maximum is 65536 characters)"
	}
	return ""
}

func (s *Server) routeComments() {
	s.pullRoute("GET /repo/issues/{number}/comments", "pull_requests:read", func(c call, p *Pull) {
		var all []object
		for _, comment := range p.comments {
			all = append(all, s.commentJSON(comment))
		}
		s.page(c, all)
	})
	s.pullRoute("POST /repo/issues/{number}/comments", "pull_requests:write", func(c call, p *Pull) {
		if body, ok := c.body(); ok {
			reply(c.w, http.StatusCreated, s.commentJSON(p.addComment(c.who.Login, body)))
		}
	})
	// As on GitHub, write access is enough to edit anyone's comment.
	s.route("PATCH /repo/issues/comments/{id}", "pull_requests:write", func(c call) {
		if p, i := s.findComment(c); p != nil {
			if body, ok := c.body(); ok {
				p.comments[i].Body = body
				p.comments[i].Edits++
				reply(c.w, http.StatusOK, s.commentJSON(p.comments[i]))
			}
		}
	})
	s.route("DELETE /repo/issues/comments/{id}", "pull_requests:write", func(c call) {
		if p, i := s.findComment(c); p != nil {
			p.comments = append(p.comments[:i], p.comments[i+1:]...)
			c.w.WriteHeader(http.StatusNoContent)
		}
	})
}

// findComment locates the comment that {id} names, or answers 404.
func (s *Server) findComment(c call) (*Pull, int) {
	for _, p := range s.pulls {
		for i, comment := range p.comments {
			if strconv.FormatInt(comment.ID, 10) == c.r.PathValue("id") {
				return p, i
			}
		}
	}
	fail(c.w, http.StatusNotFound, "Not Found")
	return nil, 0
}
