package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// PullSpec describes a pull request to open.
type PullSpec struct {
	Head        string // a revision of the test's repository (default HEAD)
	Base        string // a branch of it (default main)
	Fork        bool   // from Outsider's fork; otherwise by Maintainer
	Title, Body string
}

// Pull is an open pull request. Push changes its commits.
type Pull struct {
	Number            int
	Head, Base, Merge string // commit ids; Merge is empty if they conflict
	Draft             bool

	s        *Server
	spec     PullSpec
	labels   []string
	pushes   []push
	timeline []object
	comments []*Comment
	issues   []Issue
	reviews  []*Review
}

// push is the server's record of a change to a branch.
type push struct {
	ref, before, after string
	at                 time.Time
}

// OpenPull opens a pull request. Numbers start at 7.
func (s *Server) OpenPull(spec PullSpec) *Pull {
	s.t.Helper()
	spec.Base, spec.Title = cmp.Or(spec.Base, "main"), cmp.Or(spec.Title, "A change")
	s.mu.Lock()
	p := &Pull{s: s, spec: spec, Number: 7 + len(s.pulls)}
	s.pulls = append(s.pulls, p)
	s.mu.Unlock()
	p.Push(cmp.Or(spec.Head, "HEAD"))
	return p
}

// Push moves the head to a revision of the test's repository.
func (p *Pull) Push(revision string) {
	s := p.s
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	before := cmp.Or(p.Head, strings.Repeat("0", 40))
	p.Base = s.importCommit(p.spec.Base, "refs/heads/"+p.spec.Base)
	p.Head = s.importCommit(revision, fmt.Sprintf("refs/pull/%d/head", p.Number))
	testkit.Git(s.t, s.bare, "update-ref", "refs/keep/"+p.Head, p.Head) // GitHub keeps what a force push drops
	p.Merge = s.merge(p)
	p.pushes = append(p.pushes, push{"refs/heads/" + p.branch(), before, p.Head, s.tick()})
	// A timeline gives a commit only the date that its author chose.
	p.timeline = append(p.timeline, object{"event": "committed", "sha": p.Head, "committer": object{"date": "2001-01-01T00:00:00Z"}})
}

// Label adds a label in the name of login.
func (p *Pull) Label(login, label string) {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	p.labels = append(p.labels, label)
	p.record("labeled", login, label)
}

// Unlabel removes a label in the name of login.
func (p *Pull) Unlabel(login, label string) {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	p.labels = slices.DeleteFunc(p.labels, func(l string) bool { return l == label })
	p.record("unlabeled", login, label)
}

func (p *Pull) record(event, login, label string) {
	p.timeline = append(p.timeline, object{
		"id": p.s.newID(), "event": event, "actor": userJSON(login), "label": object{"name": label}, "created_at": p.s.tick(),
	})
}

func (p *Pull) branch() string { return fmt.Sprintf("change-%d", p.Number) }

func (p *Pull) htmlURL() string { return fmt.Sprintf("%s/%s/pull/%d", p.s.URL, Repository, p.Number) }

func (p *Pull) author() string {
	if p.spec.Fork {
		return Outsider
	}
	return Maintainer
}

func (p *Pull) headOwner() string {
	if p.spec.Fork {
		return Outsider
	}
	return Owner
}

// pushesTo returns the pushes to owner's repository, newest first.
func (s *Server) pushesTo(owner string) []push {
	var all []push
	for _, p := range s.pulls {
		if p.headOwner() == owner {
			all = append(all, p.pushes...)
		}
	}
	slices.SortFunc(all, func(a, b push) int { return b.at.Compare(a.at) })
	return all
}

func (p *Pull) issueJSON() object {
	labels := []object{}
	for _, name := range p.labels {
		labels = append(labels, object{"name": name})
	}
	issue := object{
		"id": p.Number, "node_id": fmt.Sprintf("PR_%d", p.Number), "number": p.Number, "state": "open", "title": p.spec.Title, "body": nil,
		"user": userJSON(p.author()), "labels": labels, "html_url": p.htmlURL(), "pull_request": object{"html_url": p.htmlURL()},
	}
	if p.spec.Body != "" {
		issue["body"] = p.spec.Body
	}
	return issue
}

func (p *Pull) json() object {
	side := func(owner, ref, sha string) object {
		return object{"label": owner + ":" + ref, "ref": ref, "sha": sha, "user": userJSON(owner), "repo": p.s.repoJSON(owner)}
	}
	pull := p.issueJSON()
	delete(pull, "pull_request")
	pull["url"] = fmt.Sprintf("%s/repos/%s/pulls/%d", p.s.APIURL, Repository, p.Number)
	pull["head"], pull["base"] = side(p.headOwner(), p.branch(), p.Head), side(Owner, p.spec.Base, p.Base)
	pull["draft"], pull["merge_commit_sha"] = p.Draft, p.Merge
	return pull
}

func (p *Pull) commitsJSON() (commits []object) {
	for line := range strings.Lines(testkit.Git(p.s.t, p.s.bare, "log", "--reverse", "--format=%H %T %aI %s", p.Base+".."+p.Head)) {
		field := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		person := object{"name": p.author(), "date": field[2]}
		commits = append(commits, object{
			"sha": field[0], "author": userJSON(p.author()), "parents": []object{},
			"commit": object{"message": field[3], "author": person, "committer": person, "tree": object{"sha": field[1]}},
		})
	}
	return commits
}

// pullRoute is route for a path whose {number} names a pull request.
func (s *Server) pullRoute(pattern, permission string, handler func(call, *Pull)) {
	s.route(pattern, permission, func(c call) {
		for _, p := range s.pulls {
			if strconv.Itoa(p.Number) == c.r.PathValue("number") {
				handler(c, p)
				return
			}
		}
		fail(c.w, http.StatusNotFound, "Not Found")
	})
}

func (s *Server) routePulls() {
	const read = "pull_requests:read"
	s.route("GET /repo/pulls", read, func(c call) {
		var found []object
		for _, p := range s.pulls {
			if head := c.r.URL.Query().Get("head"); head == "" || head == p.headOwner()+":"+p.branch() {
				found = append(found, p.json())
			}
		}
		s.page(c, found)
	})
	s.pullRoute("GET /repo/pulls/{number}", read, func(c call, p *Pull) {
		if wantsDiff(c.r) {
			s.replyDiff(c, p.Base, p.Head)
			return
		}
		pull := p.json()
		pull["changed_files"] = len(s.changes(p.Base, p.Head))
		reply(c.w, http.StatusOK, pull)
	})
	s.pullRoute("GET /repo/pulls/{number}/files", read, func(c call, p *Pull) {
		s.page(c, filesJSON(s.changes(p.Base, p.Head), maxListedFiles))
	})
	s.pullRoute("GET /repo/pulls/{number}/commits", read, func(c call, p *Pull) { s.page(c, p.commitsJSON()) })
	s.pullRoute("GET /repo/pulls/{number}/requested_reviewers", read, func(c call, _ *Pull) {
		reply(c.w, http.StatusOK, object{"users": []object{}, "teams": []object{}})
	})
	s.route("GET /repo/compare/{range}", "contents:read", s.compare)
	s.pullRoute("GET /repo/issues/{number}", read, func(c call, p *Pull) { reply(c.w, http.StatusOK, p.issueJSON()) })
	s.pullRoute("GET /repo/issues/{number}/timeline", read, func(c call, p *Pull) { s.page(c, p.timeline) })
	s.pullRoute("GET /repo/issues/{number}/events", read, func(c call, p *Pull) {
		s.page(c, slices.DeleteFunc(slices.Clone(p.timeline), func(e object) bool { return e["event"] == "committed" }))
	})
	s.route("GET /repos/{owner}/"+Name+"/activity", "contents:read", func(c call) {
		var found []object
		for _, push := range s.pushesTo(c.r.PathValue("owner")) {
			if ref := c.r.URL.Query().Get("ref"); ref == "" || ref == push.ref || "refs/heads/"+ref == push.ref {
				found = append(found, object{"activity_type": "push", "ref": push.ref, "before": push.before, "after": push.after, "timestamp": push.at})
			}
		}
		s.page(c, found)
	})
}
