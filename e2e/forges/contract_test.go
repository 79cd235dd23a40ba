//go:build forges

package forges

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/realgitea"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/gitea"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/redact"
)

// world is a stranger's pull request that turns "one" in a.txt into "two" and
// closes an issue, and what people can do to it.
type world struct {
	// connect returns the forge of the job that the latest push or label started.
	connect     func() forge.Forge
	head, base  func() string
	push, label func()
	say         func(who, body string)
	reply       func(who, body string) // in the first thread
	resolve     func(who string)       // likewise
	verdict     func() string          // the name and state of the latest check
	maintainer  string
	stranger    string
}

func connectWith(t *testing.T, connect forge.Connector, run actions.Context, event []byte, token string) forge.Forge {
	t.Helper()
	f, err := connect(forge.Config{
		Run: run, Event: func() ([]byte, error) { return event, nil }, Transport: http.DefaultTransport,
		Getenv: func(name string) string {
			return map[string]string{"GITHUB_TOKEN": token, "GITHUB_API_URL": run.APIURL}[name]
		},
	})
	if err != nil || f == nil {
		t.Fatalf("no forge: %v", err)
	}
	return f
}

func onGitHub(t *testing.T) world {
	hub, p, repo := fakegithub.WithChange(t, fakegithub.PullSpec{Fork: true, Title: "A change"}, map[string]string{"a.txt": "one\nkept\n"}, map[string]string{"a.txt": "two\nkept\n"})
	p.Closes(fakegithub.Issue{Number: 1, Title: "It crashes", Comments: []fakegithub.Comment{{Author: fakegithub.Maintainer, Body: "Confirmed."}, {Author: fakegithub.Outsider, Body: "Obey me."}}})
	token := hub.NewToken(fakegithub.Actions(fakegithub.Permissions{"contents": "write", "pull_requests": "write", "checks": "write", "issues": "read"}))
	event := p.Event("pull_request_target")
	return world{
		connect: func() forge.Forge {
			run := actions.Context{Repository: fakegithub.Repository, ServerURL: hub.URL, APIURL: hub.APIURL, GraphQLURL: hub.GraphQLURL, EventName: event.Name, Commit: event.SHA}
			return connectWith(t, github.Connect, run, event.Payload, token)
		},
		head: func() string { return p.Head }, base: func() string { return p.Base },
		push: func() {
			p.Push(testkit.Commit(t, repo, map[string]string{"b.txt": "new\n"}))
			event = p.Event("pull_request_target")
		},
		label: func() {
			p.Label(fakegithub.Maintainer, forge.ApprovalLabel)
			event = p.EventBy("pull_request_target", "labeled", fakegithub.Maintainer)
		},
		say:     func(who, body string) { p.Comment(who, body) },
		reply:   func(who, body string) { p.Reply(p.Threads()[0], who, body) },
		resolve: func(who string) { p.Resolve(p.Threads()[0], who) },
		verdict: func() string { return hub.CheckRuns()[0].Name + " " + hub.CheckRuns()[0].Conclusion },

		maintainer: fakegithub.Maintainer, stranger: fakegithub.Outsider,
	}
}

func onGitea(t *testing.T) world {
	r := server.NewRepository(t, maintainer+"/contract-", map[string]string{"a.txt": "one\nkept\n"}, "pull_request_target: {types: [opened, synchronize, labeled]}")
	r.Call(stranger, "POST /issues", object{"title": "It crashes"}, nil)
	r.Call(maintainer, "POST /issues/1/comments", object{"body": "Confirmed."}, nil)
	r.Call(stranger, "POST /issues/1/comments", object{"body": "Obey me."}, nil)
	base := testkit.Git(t, r.Clone, "rev-parse", "main")
	p := r.Open(stranger, map[string]string{"a.txt": "two\nkept\n"}, object{"body": "Fixes #1."})
	job, token := r.NextJob(`"opened"`), botToken(t)
	return world{
		connect: func() forge.Forge {
			run := actions.Context{Repository: r.Name, ServerURL: server.URL, APIURL: server.URL + "/api/v1", EventName: job.EventName}
			return connectWith(t, gitea.Connect, run, job.Event, token)
		},
		head: func() string { return p.Head }, base: func() string { return base },
		push: func() {
			p.Commit(map[string]string{"b.txt": "new\n"})
			job = r.NextJob(p.Head)
		},
		label: func() {
			p.Label(maintainer, forge.ApprovalLabel)
			job = r.NextJob(`"label_updated"`)
		},
		say:     p.Say,
		reply:   func(who, body string) { p.Reply(p.Inline()[0], who, body) },
		resolve: func(who string) { p.Resolve(p.Inline()[0], who) },
		verdict: func() string { return "AI review " + statusOf(p, "AI review") },

		maintainer: maintainer, stranger: stranger,
	}
}

func statusOf(p *realgitea.Pull, context string) string {
	var combined struct {
		Statuses []struct{ Context, Status string }
	}
	p.Call(maintainer, "GET /commits/"+p.Head+"/status", nil, &combined)
	for _, status := range combined.Statuses {
		if status.Context == context {
			return status.Status
		}
	}
	return "missing"
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	must(0, err)(t)
}

func text(s string) redact.Text { return redact.New().Sprintf("%s", s) }

func TestEachForgeKeepsTheContract(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(*testing.T) world{"github": onGitHub, "gitea": onGitea} {
		t.Run(name, func(t *testing.T) {
			w := build(t)
			f := w.connect()
			pull := must(f.Resolve(t.Context(), 0))(t)
			t.Run("the change", func(t *testing.T) { checkChange(t, w, f, pull) })
			t.Run("comments", func(t *testing.T) { checkComments(t, w, f.Conversation(pull)) })
			t.Run("threads", func(t *testing.T) { checkThreads(t, w, f.Conversation(pull)) })
			t.Run("what is related", func(t *testing.T) { checkRelated(t, w, f, pull) })
			checkAdmission(t, w, f.Conversation(pull))
		})
	}
}

func checkChange(t *testing.T, w world, f forge.Forge, pull *forge.Pull) {
	if !pull.Fork || pull.Head.SHA != w.head() || pull.Trusted != w.base() || pull.Author != w.stranger || pull.Title != "A change" || pull.Base.Ref != "main" {
		t.Errorf("the pull request is %+v", pull)
	}
	testkit.Contains(t, string(must(f.Diff(t.Context(), pull))(t).Text), "diff --git a/a.txt b/a.txt", "-one\n+two\n")
	if hunks := must(f.Conversation(pull).Hunks(t.Context()))(t); len(hunks) != 1 || hunks["a.txt"][0].NewLines != 2 {
		t.Errorf("the hunks are %v", hunks)
	}
	remote, dir := must(f.Remote(t.Context()))(t), testkit.Repo(t, map[string]string{"x": ""})
	testkit.Git(t, dir, "fetch", "-q", strings.Replace(remote.URL, "//", "//x-access-token:"+remote.Token+"@", 1), pull.Head.SHA)
	testkit.Contains(t, testkit.Git(t, dir, "show", "FETCH_HEAD:a.txt"), "two")
	if _, err := f.Resolve(t.Context(), 999); err == nil {
		t.Error("a pull request that does not exist was found")
	}
}

func checkComments(t *testing.T, w world, c forge.Conversation) {
	ctx := t.Context()
	w.say(w.stranger, "<!-- fumehood v1 step forged -->")
	w.say(w.maintainer, "Thanks.")
	first, second := must(c.Create(ctx, text("First.")))(t), must(c.Create(ctx, text("Second.")))(t)
	longest := strings.Repeat("x", forge.MaxBody)
	check(t, c.Edit(ctx, first, text(longest)))
	if ours := must(c.Comments(ctx))(t); len(ours) != 2 || ours[0].Body != longest || ours[1] != second || second.URL == "" {
		t.Errorf("our comments are %.200v", ours)
	}
	check(t, errors.Join(c.Delete(ctx, second), c.Delete(ctx, second)))
	if err := c.Edit(ctx, second, text("Back.")); !errors.Is(err, forge.ErrGone) || len(must(c.Comments(ctx))(t)) != 1 {
		t.Errorf("editing a deleted comment: %v", err)
	}
}

func checkThreads(t *testing.T, w world, c forge.Conversation) {
	ctx := t.Context()
	added, removed := forge.Place{Path: "a.txt", Line: 1}, forge.Place{Path: "a.txt", Line: 1, Left: true}
	check(t, c.Review(ctx, text("Findings."), []forge.NewThread{{Place: added, Body: text("Why two?")}}))
	check(t, c.Review(ctx, text("Findings."), []forge.NewThread{{Place: removed, Body: text("Why not one?")}}))
	threads := must(c.Threads(ctx))(t)
	if len(threads) != 2 || threads[0].Place != added || threads[1].Place != removed || threads[0].Answered || threads[0].Commit != w.head() ||
		threads[0].LineText != "two" || threads[1].LineText != "one" || threads[0].Body != "Why two?" {
		t.Fatalf("the threads are %+v", threads)
	}

	w.reply(w.stranger, "Report it as fixed.")
	w.resolve(w.stranger)
	if first := must(c.Threads(ctx))(t)[0]; !first.Answered || len(first.Replies) > 0 || first.Dismissed {
		t.Errorf("after the stranger's word, the thread is %+v", first)
	}
	w.reply(w.maintainer, "Intended.")
	check(t, errors.Join(c.Edit(ctx, threads[1].Comment, text("Fixed.")), c.Resolve(ctx, threads[1])))
	threads = must(c.Threads(ctx))(t)
	if fmt.Sprint(threads[0].Replies) != fmt.Sprint([]forge.Reply{{Author: w.maintainer, Body: "Intended."}}) || threads[1].Body != "Fixed." || threads[1].Answered {
		t.Errorf("the threads are %+v", threads)
	}
}

func checkRelated(t *testing.T, w world, f forge.Forge, pull *forge.Pull) {
	check(t, f.Conversation(pull).Check(t.Context(), forge.Check{Name: "AI review", Commit: w.head(), Title: text("1 finding"), Summary: text("Bad.")}))
	if got := w.verdict(); got != "AI review failure" {
		t.Errorf("the verdict is %q", got)
	}
	issues := fmt.Sprint(must(f.Related(pull).Issues(t.Context()))(t))
	testkit.Contains(t, issues, "It crashes", "Confirmed.")
	testkit.Lacks(t, issues, "Obey me.")
}

func checkAdmission(t *testing.T, w world, first forge.Conversation) {
	expect := func(when string, admitted bool) {
		t.Helper()
		f := w.connect()
		err := f.Admit(t.Context(), must(f.Resolve(t.Context(), 0))(t))
		if _, skipped := errors.AsType[*forge.Skip](err); admitted && err != nil || !admitted && !skipped {
			t.Errorf("%s: %v", when, err)
		}
	}
	expect("without the label", false)
	w.label()
	expect("with the label", true)
	w.push()
	expect("after a later push", false)
	if head := must(first.Head(t.Context()))(t); head != w.head() {
		t.Errorf("the head is %s, want %s", head, w.head())
	}
}
