package github_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/redact"
)

func open(t *testing.T, spec fakegithub.PullSpec) (*fakegithub.Server, *fakegithub.Pull, string) {
	t.Parallel()
	return fakegithub.WithChange(t, spec, map[string]string{"a.txt": "one\n"}, map[string]string{"a.txt": "two\n"})
}

func connect(t *testing.T, server *fakegithub.Server, event fakegithub.Event, token string) forge.Forge {
	t.Helper()
	f, err := github.Connect(forge.Config{
		Run:   actions.Context{Repository: fakegithub.Repository, APIURL: server.APIURL, EventName: event.Name, Commit: event.SHA},
		Event: func() ([]byte, error) { return event.Payload, nil },
		Getenv: func(name string) string {
			return map[string]string{github.TokenVariable: cmp.Or(token, server.Token)}[name]
		},
		Transport: http.DefaultTransport,
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func resolve(t *testing.T, f forge.Forge, number int) *forge.Pull {
	t.Helper()
	pull, err := f.Resolve(t.Context(), number)
	if err != nil {
		t.Fatal(err)
	}
	return pull
}

func TestWhichCommitIsTrusted(t *testing.T) {
	server, pull, repo := open(t, fakegithub.PullSpec{})
	testkit.Git(t, repo, "branch", "release/1#old", "main")
	old := server.OpenPull(fakegithub.PullSpec{Base: "release/1#old", Fork: true})
	tips := map[string]string{}
	for _, branch := range []string{"main", "release/1#old"} {
		testkit.Git(t, repo, "checkout", "-q", branch)
		tips[branch] = testkit.Commit(t, repo, map[string]string{"policy.yml": branch})
	}
	server.Sync()
	for name, want := range map[string]string{
		"pull_request_target": "main", "issue_comment": "main", "workflow_run": "main",
		"pull_request": "release/1#old", "merge_group": "release/1#old", "workflow_dispatch": "release/1#old",
	} {
		number := map[string]int{"workflow_dispatch": old.Number}[name]
		if got := resolve(t, connect(t, server, old.Event(name), ""), number).Trusted; got != tips[want] {
			t.Errorf("%s trusts %s, want the tip of %s", name, got, want)
		}
	}

	narrow := server.NewToken(fakegithub.Actions(fakegithub.Permissions{"pull_requests": "read"}))
	for name, want := range map[string]string{"pull_request": pull.Base, "workflow_dispatch": ""} {
		if got := resolve(t, connect(t, server, pull.Event(name), narrow), pull.Number).Trusted; got != want {
			t.Errorf("without contents:read, %s trusts %q, want %q", name, got, want)
		}
	}
}

func TestAnUnreadableForkIsJudgedByItsLastPush(t *testing.T) {
	server, pull, repo := open(t, fakegithub.PullSpec{Fork: true})
	server.Inject(fakegithub.Fault{Path: "/activity", Times: -1, Effect: fakegithub.Status(404, "Not Found")})
	pull.Label(fakegithub.Maintainer, "Fumehood")
	admit := func() error {
		f := connect(t, server, pull.Event("workflow_run"), "")
		return f.Admit(t.Context(), resolve(t, f, 0))
	}
	if err := admit(); err != nil {
		t.Errorf("a labelled head: %v", err)
	}
	pull.Push(testkit.Commit(t, repo, nil))
	if _, skipped := errors.AsType[*forge.Skip](admit()); !skipped {
		t.Error("a push after the label was admitted")
	}
}

func TestOnlyOurOwnCommentsAreListed(t *testing.T) {
	server, pull, _ := open(t, fakegithub.PullSpec{})
	for _, login := range []string{fakegithub.ActionsBot, fakegithub.AppBot, "github-actions", fakegithub.Maintainer} {
		pull.Comment(login, "by "+login)
	}
	for _, login := range []string{fakegithub.ActionsBot, fakegithub.AppBot, fakegithub.Maintainer} {
		f := connect(t, server, pull.Event("pull_request"), server.NewToken(fakegithub.Identity{Login: login, Permissions: fakegithub.ReadOnly()}))
		if ours, err := f.Conversation(resolve(t, f, 0)).Comments(t.Context()); len(ours) != 1 || ours[0].Body != "by "+login {
			t.Errorf("%s sees %+v, %v", login, ours, err)
		}
	}
}

func TestAFailedWriteSaysWhatKindItIs(t *testing.T) {
	server, pull, _ := open(t, fakegithub.PullSpec{})
	f := connect(t, server, pull.Event("pull_request"), "")
	conversation := f.Conversation(resolve(t, f, 0))
	kinds := []error{forge.ErrReadOnly, forge.ErrGone, forge.ErrRejected, forge.ErrUncertain}
	for i, c := range []struct {
		effect fakegithub.Effect
		want   error
	}{
		{fakegithub.Status(403, "Resource not accessible by integration"), forge.ErrReadOnly},
		{fakegithub.Status(403, "Resource protected by organization SAML enforcement."), nil},
		{fakegithub.SecondaryLimit(403, 3600), nil},
		{fakegithub.Status(404, "Not Found"), forge.ErrGone},
		{fakegithub.Status(422, "Validation Failed"), forge.ErrRejected},
		{fakegithub.Status(504, "Gateway Timeout"), forge.ErrUncertain},
		{fakegithub.Garbage, forge.ErrUncertain},
	} {
		server.Inject(fakegithub.Fault{Method: "POST", Effect: c.effect})
		_, err := conversation.Create(t.Context(), redact.New().Sprintf("Hello."))
		for _, kind := range kinds {
			if err == nil || errors.Is(err, kind) != errors.Is(c.want, kind) {
				t.Errorf("case %d: %v, want the kind %v", i, err, c.want)
			}
		}
		if sent := server.Count("POST", "/comments"); sent != i+1 {
			t.Fatalf("case %d: the write was repeated", i)
		}
	}
}

func TestAReadIsRepeatedAfterAPassingFault(t *testing.T) {
	server, pull, _ := open(t, fakegithub.PullSpec{})
	f := connect(t, server, pull.Event("pull_request"), "")
	resolved := resolve(t, f, 0)
	server.Inject(fakegithub.Fault{Effect: fakegithub.CutOff}, fakegithub.Fault{Effect: fakegithub.SecondaryLimit(429, 0)})
	diff, err := f.Diff(t.Context(), resolved)
	if !strings.Contains(string(diff.Text), "+two") || server.Count("GET", "/files") > 0 {
		t.Errorf("the diff is %q, %v", diff.Text, err)
	}
}

func FuzzResolve(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add("pull_request", fmt.Sprintf(`{"pull_request":{"number":7,"head":{"sha":%q,"repo":null},"base":{"sha":%[1]q}}}`, id))
	f.Add("merge_group", fmt.Sprintf(`{"merge_group":{"head_ref":"refs/heads/gh-readonly-queue/main/pr-7-a","head_sha":%q,"base_sha":%[1]q}}`, id))
	f.Add("issue_comment", `{"issue":{"number":7},"comment":null}`)
	f.Fuzz(func(t *testing.T, name, payload string) {
		client, _ := github.Connect(forge.Config{
			Run:   actions.Context{Repository: fakegithub.Repository, APIURL: "http://github.invalid", EventName: name, Commit: id},
			Event: func() ([]byte, error) { return []byte(payload), nil }, Getenv: func(string) string { return "" },
			Transport: http.NewFileTransport(http.Dir(t.TempDir())), // answers 404, without a network
		})
		if pull, _ := client.Resolve(t.Context(), 0); pull != nil && (pull.Number <= 0 || !forge.IsCommitID(pull.Head.SHA) || !forge.IsCommitID(pull.Base.SHA)) {
			t.Errorf("resolved to %+v", pull)
		}
	})
}

// reshape gives every object in a reply or payload fields in forms that GitHub
// has not used for them before.
func reshape(data []byte) []byte {
	const fields = `"custom_properties":{"teams":["a"]},"topics":7,"milestone":[],"updated_at":{},"permissions":"all","reactions":true,`
	return bytes.ReplaceAll(data, []byte(`{"`), []byte("{"+fields+`"`))
}

func TestAFieldThatWeDoNotUseEndsNoRun(t *testing.T) {
	server, pull, _ := open(t, fakegithub.PullSpec{Fork: true})
	pull.Label(fakegithub.Maintainer, "fumehood")
	server.Inject(fakegithub.Fault{Times: -1, Effect: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reshape(reply.Body.Bytes()))
	}})
	for _, name := range []string{"pull_request", "pull_request_target", "issue_comment", "workflow_run", "merge_group"} {
		event := pull.Event(name)
		event.Payload = reshape(event.Payload)
		f, ctx, text := connect(t, server, event, ""), t.Context(), redact.New().Sprintf("Hello.")
		resolved := resolve(t, f, 0)
		if err := f.Admit(ctx, resolved); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if resolved.Queued {
			continue
		}
		c := f.Conversation(resolved)
		comment, err := c.Create(ctx, text)
		err = errors.Join(err, c.Edit(ctx, comment, text), c.Review(ctx, text, []forge.NewThread{{Place: forge.Place{Path: "a.txt", Line: 1}, Body: text}}))
		_, commentsErr := c.Comments(ctx)
		_, threadsErr := c.Threads(ctx)
		_, hunksErr := c.Hunks(ctx)
		if err := errors.Join(err, commentsErr, threadsErr, hunksErr); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
