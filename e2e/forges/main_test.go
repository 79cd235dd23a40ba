//go:build forges

// Package forges tests Fumehood against a real Gitea. Run these tests only
// through scripts/test-forges, which leaves them nothing but loopback.
package forges

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/realgitea"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

type object = realgitea.Object

const (
	maintainer = realgitea.Maintainer
	stranger   = realgitea.Stranger
)

var server *realgitea.Server

func TestMain(m *testing.M) {
	testkit.RequireOffline("scripts/test-forges")
	var err error
	if server, err = realgitea.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := testkit.Main(m)
	_ = server.Close()
	os.Exit(status)
}

// open makes a repository whose workflow starts on those events, and has someone change a.txt.
func open(t *testing.T, who string, events ...string) *realgitea.Pull {
	t.Helper()
	r := server.NewRepository(t, maintainer+"/demo-", map[string]string{"a.txt": "one\nkept\n"}, events...)
	return r.Open(who, map[string]string{"a.txt": "two\nkept\n"}, nil)
}

// botToken has the scopes that the manual asks for.
func botToken(t *testing.T) string {
	return server.Token(t, realgitea.Bot, "read:user", "write:issue", "write:repository")
}

// byHand is the environment of an operator who names the pull request.
func byHand(p *realgitea.Pull, token string) []string {
	return []string{"GITHUB_SERVER_URL=" + server.URL, "GITHUB_REPOSITORY=" + p.Name, "GITEA_TOKEN=" + token}
}

// run reviews with a script, and without a checkout.
func run(t *testing.T, status int, env []string, script string, flags ...string) testkit.Result {
	t.Helper()
	return testkit.Call{Env: env, Args: slices.Concat([]string{"run"}, flags, []string{"--", "bash", "-ec", script})}.Expect(t, status)
}

func named(p *realgitea.Pull, flags ...string) []string {
	return append([]string{"--forge", "gitea", "--pr", fmt.Sprint(p.Number)}, flags...)
}
