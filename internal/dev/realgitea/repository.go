//go:build linux

package realgitea

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// Repository is a public repository with a runner, and a local clone of it.
type Repository struct {
	*Server
	Name  string // owner/name
	Clone string

	t      testing.TB
	runner struct{ UUID, Token string }
}

// Workflow is where a repository has its workflow.
const Workflow = ".gitea/workflows/review.yml"

// NewRepository makes one, with a workflow if there are events to start it on. The
// name gets a random end if it ends with "-".
func (s *Server) NewRepository(t testing.TB, name string, files map[string]string, events ...string) *Repository {
	t.Helper()
	if strings.HasSuffix(name, "-") {
		name += strings.ToLower(rand.Text()[:6])
	}
	owner, short, _ := strings.Cut(name, "/")
	create := "POST /user/repos"
	if owner != Maintainer {
		create = "POST /orgs/" + owner + "/repos"
	}
	s.Do(t, Maintainer, create, Object{"name": short, "default_branch": "main"}, nil)
	r := &Repository{Server: s, Name: name, t: t}
	r.Call(Maintainer, "PUT /collaborators/"+Bot, Object{"permission": "write"}, nil)
	r.Call(Maintainer, "PUT /collaborators/"+Reader, Object{"permission": "read"}, nil)
	r.Call(Maintainer, "POST /labels", Object{"name": "fumehood", "color": "#00aabb"}, nil)
	if files = maps.Clone(files); len(events) > 0 {
		files[Workflow] = "on: {" + strings.Join(events, ", ") + "}\njobs: {review: {runs-on: ubuntu-latest, steps: [{run: fumehood}]}}\n"
	}
	if files[Workflow] != "" {
		r.registerRunner()
	}
	r.Clone = testkit.Repo(t, files)
	r.Push(Maintainer, name, "main")
	r.wait(func() error { return r.Try(Maintainer, "GET /repos/"+name+"/branches/main", nil, nil) })
	return r
}

// Call is Do beneath the repository: "GET /pulls".
func (r *Repository) Call(who, request string, body, reply any) {
	r.t.Helper()
	r.Do(r.t, who, strings.Replace(request, " ", " /repos/"+r.Name, 1), body, reply)
}

func (r *Repository) wait(try func() error) {
	r.t.Helper()
	if err := Eventually(try); err != nil {
		r.t.Fatal(err)
	}
}

// Push pushes the clone's HEAD to a branch, or to a ref.
func (r *Repository) Push(who, repository, ref string, options ...string) {
	r.t.Helper()
	if !strings.HasPrefix(ref, "refs/") {
		ref = "refs/heads/" + ref
	}
	to := strings.Replace(r.URL, "//", "//"+who+":"+r.password+"@", 1) + "/" + repository
	testkit.Git(r.t, r.Clone, append([]string{"push", "-qf", to, "HEAD:" + ref}, options...)...)
}

// Pull is a pull request.
type Pull struct {
	*Repository
	Number       int
	Head, Author string

	from, branch string
}

// Open has someone open a pull request with one commit, from a fork unless it
// is Maintainer. More overrides what they send.
func (r *Repository) Open(who string, files map[string]string, more Object) *Pull {
	r.t.Helper()
	p := &Pull{Repository: r, Author: who, from: r.Name, branch: "change-" + strings.ToLower(rand.Text()[:4])}
	if branch, ok := more["branch"].(string); ok {
		p.branch = branch
	}
	head := p.branch
	if who != Maintainer {
		p.from, head = who+"/"+path.Base(r.Name), who+":"+head
		if r.Try(who, "GET /repos/"+p.from, nil, nil) != nil {
			r.Call(who, "POST /forks", Object{}, nil)
		}
	}
	testkit.Git(r.t, r.Clone, "checkout", "-q", "-b", p.branch, "main")
	p.Head = testkit.Commit(r.t, r.Clone, files)
	r.Push(who, p.from, p.branch)
	request := Object{"title": "A change", "base": "main", "head": head}
	maps.Copy(request, more)
	var opened struct{ Number int }
	r.wait(func() error { return r.Try(who, "POST /repos/"+r.Name+"/pulls", request, &opened) })
	p.Number = opened.Number
	return p
}

// Commit pushes a commit, and waits until Gitea has taken note of it.
func (p *Pull) Commit(files map[string]string) {
	p.t.Helper()
	testkit.Git(p.t, p.Clone, "checkout", "-q", p.branch)
	p.Head = testkit.Commit(p.t, p.Clone, files)
	p.Push(p.Author, p.from, p.branch)
	p.wait(func() error {
		var timeline string
		if p.Call(Maintainer, fmt.Sprintf("GET /issues/%d/timeline", p.Number), nil, &timeline); !strings.Contains(timeline, p.Head) {
			return errors.New("the push is not in the timeline")
		}
		return nil
	})
}

// Label has someone add the label.
func (p *Pull) Label(who, label string) {
	p.t.Helper()
	p.Call(who, fmt.Sprintf("POST /issues/%d/labels", p.Number), Object{"labels": []string{label}}, nil)
}

// Comment is a comment on a pull request, or on its lines.
type Comment struct {
	ID       int64
	Body     string
	User     struct{ Login string }
	Path     string
	Position int
	Review   int64 `json:"pull_request_review_id"`
}

// Say has someone comment.
func (p *Pull) Say(who, body string) {
	p.t.Helper()
	p.Call(who, fmt.Sprintf("POST /issues/%d/comments", p.Number), Object{"body": body}, nil)
}

// Comments returns the conversation.
func (p *Pull) Comments() (all []Comment) {
	p.t.Helper()
	p.Call(Maintainer, fmt.Sprintf("GET /issues/%d/comments", p.Number), nil, &all)
	return all
}

// Inline returns the comments on lines, oldest first, also those of reviews that are pending.
func (p *Pull) Inline() (all []Comment) {
	p.t.Helper()
	var reviews []struct{ ID int64 }
	p.Call(Admin, fmt.Sprintf("GET /pulls/%d/reviews", p.Number), nil, &reviews)
	for _, review := range reviews {
		var comments []Comment
		p.Call(Admin, fmt.Sprintf("GET /pulls/%d/reviews/%d/comments", p.Number, review.ID), nil, &comments)
		all = append(all, comments...)
	}
	slices.SortFunc(all, func(a, b Comment) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Reply has someone answer a comment on lines.
func (p *Pull) Reply(to Comment, who, body string) {
	p.t.Helper()
	p.Submit(p.t, who, fmt.Sprintf("/%s/pulls/%d/files/reviews/comments", p.Name, p.Number), url.Values{
		"origin": {"timeline"}, "content": {body}, "side": {"proposed"}, "line": {fmt.Sprint(to.Position)}, "path": {to.Path},
		"reply": {fmt.Sprint(to.Review)}, "single_review": {"true"}, "latest_commit_id": {p.Head},
	})
}

// BeginReview has someone comment on a line, and leave their review unfinished.
func (p *Pull) BeginReview(who string, c Comment) {
	p.t.Helper()
	p.Submit(p.t, who, fmt.Sprintf("/%s/pulls/%d/files/reviews/comments", p.Name, p.Number), url.Values{
		"origin": {"diff"}, "content": {c.Body}, "side": {"proposed"}, "line": {fmt.Sprint(c.Position)}, "path": {c.Path}, "latest_commit_id": {p.Head},
	})
}

// Resolve has someone resolve the conversation that a comment began.
func (p *Pull) Resolve(first Comment, who string) {
	p.t.Helper()
	p.Submit(p.t, who, "/"+p.Name+"/issues/resolve_conversation", url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {fmt.Sprint(first.ID)}})
}
