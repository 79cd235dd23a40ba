//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// showing is a script that sends what a command prints to the model, and reviews.
func showing(command string) string {
	return `text=$(` + command + ` | sed 's/["\\]/\\&/g; s/\t/\\t/g; s/$/\\n/' | tr -d '\n')
body='{"model":"small-1","input":"'$text'"}' address=${OPENAI_BASE_URL#http://}
address=${address%%/*}
exec 3<>/dev/tcp/${address/://}
printf 'POST /openai/v1/responses HTTP/1.0\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n%s' "$OPENAI_API_KEY" ${#body} "$body" >&3
cat <&3
` + says("No problems.")
}

func withModel(t *testing.T, changed map[string]string) *hosted {
	h := newHosted(t, false, nil, changed)
	h.extra = fakemodel.New(t, fakemodel.OpenAI, testkit.Secret(), fakemodel.Say("Fine.")).Env()
	return h.on(h.pull.Event("pull_request"))
}

func TestTheCommentSaysWhatTheModelWasShown(t *testing.T) {
	h := withModel(t, map[string]string{"half.txt": "first\nsecond\n", "never.txt": "unseen\n", "logo.png": "\x00\x01\x02\x03"})
	result := h.run(0, showing("{ cat -n main.txt; head -1 half.txt; }"), "--provider", "openai")
	testkit.Contains(t, h.pull.OnlyComment().Body, "shown 1 of 4 changed files", "Shown is not understood", "`half.txt`, `logo.png`, `never.txt`")
	testkit.Contains(t, result.Output(), "shown 1 of 4 changed files")
	report := h.report()
	got := fmt.Sprint(*report.Coverage, report.Models, report.Usage)
	if want := "{4 1 [{half.txt 2 1 } {logo.png 0 0 binary} {never.txt 1 0 }]} [small-1] {1 100 40 20}"; got != want {
		t.Errorf("the report has %s, want %s", got, want)
	}

	h.on(h.pull.Event("pull_request")).run(0, says("By a linter."), "--provider", "openai")
	if testkit.Lacks(t, h.pull.OnlyComment().Body, "changed files", "small-1"); h.report().Coverage != nil {
		t.Errorf("without a model, the report has %+v", h.report().Coverage)
	}
}

func TestASavedResultKeepsWhatTheModelWasShown(t *testing.T) {
	h := withModel(t, map[string]string{"never.txt": "unseen\n"})
	h.run(0, showing("cat main.txt"), "--provider", "openai", "--publish", "none")
	testkit.Call{Env: h.on(h.pull.Event("pull_request")).env, Args: []string{"publish", h.out, "--fail-on", "unread"}}.Expect(t, 122)
	testkit.Contains(t, h.pull.OnlyComment().Body, "shown 1 of 2 changed files", "`never.txt`")
}

func TestAnyCommandFindsThePromptOfItsRun(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 9\n"
	h := newHosted(t, false, map[string]string{".gitattributes": "*.bin filter=lfs\n", "weights.bin": pointer}, nil)
	const show = `cat $FUMEHOOD_CONTEXT/prompt.md; git diff --stat pull/base...pull/head`
	prompt := h.run(0, show, "--instructions", "Mind the locks.", "--workspace", "overlay", "--allow-host", "a.example.com").Stdout
	testkit.Contains(t, prompt, "find what would go wrong", "Mind the locks.", "/pr.diff", "pull/base...pull/head", "main.txt |", "ends the run", "a.example.com",
		"contents:read", `"weights.bin"`)
	prompt = h.on(h.pull.Event("pull_request")).run(0, show, "--prompt", "Only races.", "--scope", "none").Stdout
	testkit.Contains(t, prompt, "Only races.", "read-only", "no network", "gh does not work")
	testkit.Lacks(t, prompt, "find what would go wrong", "ends the run")

	secret := testkit.Secret()
	h.env = append(h.env, "MY_TOKEN="+secret)
	testkit.Contains(t, h.run(123, show, "--instructions", "Use "+secret, "--secret-env", "MY_TOKEN").Output(), "the prompt holds the secret MY_TOKEN")
	testkit.Contains(t, h.run(125, show, "--model", "large").Output(), "set agent")
}

func TestFailOnUnread(t *testing.T) {
	h := withModel(t, map[string]string{"other.txt": "more\n"})
	run := func(status int, script string, flags ...string) string {
		return h.on(h.pull.Event("pull_request")).run(status, script, append(flags, "--provider", "openai", "--fail-on", "unread")...).Output()
	}
	testkit.Contains(t, run(122, showing("cat main.txt")), "fail-on is unread", "other.txt")
	testkit.Contains(t, h.pull.OnlyComment().Body, "No problems.", "shown 1 of 2")
	run(0, showing("cat $FUMEHOOD_CONTEXT/pr.diff"))
	testkit.Contains(t, h.pull.OnlyComment().Body, "shown 2 of 2")
	run(122, says("No model was asked."))
}
