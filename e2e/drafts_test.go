//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestAFindingsBlockInTheReviewIsUnderstood(t *testing.T) {
	write := func(text string) string { return "printf '" + text + "' >$FUMEHOOD_OUTBOX/review.md\n" }
	const block = "```findings\\r\\n" + `[{"path":"a.txt","line":1,"severity":"high","body":"From the block."}]` + "\\r\\n```\\r\\n"
	l := newLocal(t, oneFile)
	result := l.run(122, write(`Mostly fine.\r\n\r\n`+block)+finds(`[{"path":"a.txt","body":"From the file."}]`), "--fail-on", "high")
	testkit.Contains(t, result.Stdout, "Mostly fine.", "**`a.txt:1`** · high\n\nFrom the block.", "From the file.")
	testkit.Lacks(t, result.Stdout+testkit.ReadFile(t, l.out, "review.md"), `"path"`)

	testkit.Contains(t, l.run(0, write("```findings\\n[]\\n```")).Stdout, "No findings.")
	testkit.Contains(t, l.run(0, write("Cut off.\\n\\n```findings\\n[{\"path\": \"a.t\\n```")).Output(), `"path": "a.t`, "left out review.md")
}

// The merge commit's lines differ from the head's, which a position counts.
func TestACommentByPositionLandsOnItsLine(t *testing.T) {
	lines := strings.Repeat("same\n", 20)
	repo := testkit.Repo(t, map[string]string{"a": "first\n" + lines + "old\n"})
	testkit.Git(t, repo, "checkout", "-q", "-b", "change")
	testkit.Commit(t, repo, map[string]string{"a": "first\n" + lines + "new\n"})
	testkit.Git(t, repo, "checkout", "-q", "main")
	testkit.Commit(t, repo, map[string]string{"a": "x\ny\nfirst\n" + lines + "old\n"})
	hub := fakegithub.New(t, repo)
	pull := hub.OpenPull(fakegithub.PullSpec{Head: "change"})
	testkit.Call{Dir: pull.Checkout(), Env: hub.Env(pull.Event("pull_request")), Args: []string{"run", "--", "bash", "-ec", `
		test "$(head -1 a)" = x
		body='{"comments":[{"path":"a","position":4,"body":"Removed."},{"path":"a","position":5,"body":"Added."},{"path":"a","position":99,"body":"Beyond."}]}'
		address=${GITHUB_API_URL#http://}; address=${address%/*}
		exec 3<>/dev/tcp/${address/://}
		printf 'POST /github/repos/octo/demo/pulls/7/reviews HTTP/1.0\r\nAuthorization: token %s\r\nContent-Length: %d\r\n\r\n%s' "$GITHUB_TOKEN" ${#body} "$body" >&3
		cat <&3`,
	}}.Expect(t, 0)
	var got []string
	for _, c := range pull.Reviews()[0].Comments {
		got = append(got, fmt.Sprint(c.Side, " ", c.Line, " ", c.Body[strings.LastIndexByte(strings.TrimSpace(c.Body), '\n')+1:]))
	}
	testkit.Contains(t, strings.Join(got, "\n"), "LEFT 22 Removed.", "RIGHT 22 Added.")
	testkit.Contains(t, pull.OnlyComment().Body, "Beyond.")
}
