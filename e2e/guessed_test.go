//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestAGuessedSecretThatIsCommittedStopsNothing(t *testing.T) {
	h := newHosted(t, false, map[string]string{"compose.yml": "db: postgres123\n"}, map[string]string{"new.yml": "db: postgres123\n"})
	h.extra = []string{"POSTGRES_PASSWORD=postgres123", "JIRA_PROJECT_KEY=line 100"}
	h.again().run(0, `echo "It is $(cat new.yml)" | tee $FUMEHOOD_OUTBOX/review.md`, "--on-alert", "block", "--on-secret", "block", "--env", "POSTGRES_PASSWORD")
	testkit.Contains(t, h.pull.OnlyComment().Body, "It is db:", "REDACTED")
	testkit.Contains(t, h.again().run(123, "true", "--secret-env", "POSTGRES_PASSWORD").Stderr, "the secret POSTGRES_PASSWORD")

	h.env = h.extra // without a pull request, HEAD is trusted
	h.run(0, "true")
	h.env = []string{"ANTHROPIC_API_KEY=postgres123"}
	h.run(0, "true")
	testkit.Contains(t, h.run(123, "true", "--provider", "anthropic").Stderr, "the file ")
	h.env = []string{"GITHUB_TOKEN=postgres123"}
	h.run(123, "true")
}

func TestAPullRequestCannotVouchForItsOwnGuess(t *testing.T) {
	h := newHosted(t, false, nil, map[string]string{"guess-1": "summer2025", "guess-2": "summer2026"})
	h.extra = []string{"DB_PASSWORD=summer2026"}
	result := h.again().run(123, "true")
	testkit.Contains(t, result.Stderr, "a file that the pull request changes holds the secret DB_PASSWORD")
	testkit.Lacks(t, result.Output()+h.summary()+testkit.ReadTree(t, h.out), "guess-", "summer")

	step := testkit.Call{Dir: h.dir, Env: h.again().env, Args: []string{"shell", writeTemp(t, "true")}}.Expect(t, 123)
	testkit.Lacks(t, step.Output(), "guess-")
}

func TestNoChangeIsHiddenWithoutBeingNamed(t *testing.T) {
	h := newHosted(t, false, map[string]string{"join.js": "export const join = 1\n"}, map[string]string{
		"join.js": "export const join = 1\n// \x00\nsteal()\n", ".gitattributes": "*.js -diff\n", "marked.js": "marked()\n",
		"logo.png": strings.Repeat("\x00\x89\x01P", 100), "huge.txt": strings.Repeat("0123456789abcdef\n", 1<<20),
	})
	seen := h.run(0, "cat $FUMEHOOD_CONTEXT/pr.diff; echo; echo by git; git diff pull/base...pull/head -- join.js;"+says("Fine.")).Stdout
	diff, byGit, _ := strings.Cut(seen, "by git")
	testkit.Contains(t, diff, "+// ␀\n+steal()\n", "+marked()", "Binary files /dev/null and b/logo.png differ", "b/huge.txt")
	testkit.Contains(t, byGit, "+steal()")
	comment := h.pull.OnlyComment().Body
	testkit.Contains(t, comment, "(binary)", "logo.png", "(too large)", "huge.txt")
	testkit.Lacks(t, comment, "join.js", "marked.js")
}
