//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// inLetters is bash that sets V to value, which then is in no script or argument.
func inLetters(value string) string {
	return "V=" + strings.Join(strings.Split(value, ""), "; V+=") + "\n"
}

func TestAddMaskIsHonoured(t *testing.T) {
	value := testkit.Secret()
	const uses = `echo "err $V" >&2; /bin/echo "argument $V"; echo "out $V"; echo "$V" | base64
		echo "review $V" >"$FUMEHOOD_OUTBOX/review.md"; echo "file $V" >"$FUMEHOOD_OUTBOX/files/f"
		echo "[{\"path\":\"README.md\",\"body\":\"finding $V\"}]" >"$FUMEHOOD_OUTBOX/findings.json"
		`
	const mask = `echo "::add-mask::$V"` + "\n"
	t.Run("run", func(t *testing.T) {
		run := func(script string) string {
			out := t.TempDir()
			args := []string{"run", "--out", out, "--on-secret", "block", "--on-alert", "block", "--", "bash", "-c", inLetters(value) + script}
			return testkit.Call{Dir: testkit.Repo(t, map[string]string{"README.md": "x\n"}), Args: args}.Expect(t, 0).Output() + testkit.ReadTree(t, out)
		}
		testkit.Contains(t, run(uses), "err "+value, "review "+value, "file "+value)
		all := run(mask + uses)
		testkit.Lacks(t, all, value)
		for _, place := range []string{"err", "argument", "out", "review", "file", "finding"} {
			testkit.Contains(t, all, place+" [REDACTED:add-mask]")
		}
	})
	t.Run("step", func(t *testing.T) {
		r := newSelfHosted(t)
		result := r.step(t, 0, inLetters(value)+mask+uses+`echo "v=$V" >>"$GITHUB_OUTPUT"; echo "summary $V" >>"$GITHUB_STEP_SUMMARY"; echo "::error::$V"`)
		testkit.Lacks(t, result.Output()+testkit.ReadTree(t, r.temp), value, "::add-mask::"+value)
		testkit.Contains(t, r.variables(t, "OUTPUT")["v"]+result.Stdout, "[REDACTED:add-mask]", "::error::[REDACTED:add-mask]")
	})
}

func TestAValueCannotOvertakeItsMask(t *testing.T) {
	result := newSelfHosted(t).step(t, 0, `for i in {1..200}; do echo "::add-mask::quince-$i-pear"; echo "quince-$i-pear" >&2; done`)
	testkit.Lacks(t, result.Output(), "quince")
}

func TestAddMaskHidesNothingOfFumehoodsAndBlocksNothing(t *testing.T) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, map[string]string{"main.txt": "x\n"})
	out := t.TempDir()
	result := testkit.Call{Dir: pull.Checkout(), Env: hub.Env(pull.Event("pull_request")), Args: []string{"run", "--out", out, "--", "bash", "-c", `
		printf '::add-mask::%s\n' published fumehood REDACTED add-mask '[REDACTED:' sha256: '"path":' Looks\ fine no "$(readlink -f /bin/true)"
		printf '::add-mask::flood-%s-of-values\n' {1..20000}
		/bin/true; echo "Looks fine, REDACTED or not." >"$FUMEHOOD_OUTBOX/review.md"
		echo '[{"path":"main.txt","line":1,"body":"Why?"}]' >"$FUMEHOOD_OUTBOX/findings.json"`,
	}}.Expect(t, 0)
	testkit.Contains(t, result.Stderr, "fumehood: published: ", "500 values", "shorter than 6 bytes", "audit head sha256:")
	testkit.Contains(t, pull.OnlyComment().Body+fmt.Sprint(pull.Reviews()), "or not.", "sha256:", "Why?")
	testkit.Contains(t, testkit.ReadFile(t, out, "audit.jsonl"), `bin/true","program"`)
}

func TestAMaskDoesNotExcuseAKnownSecret(t *testing.T) {
	secret := testkit.Secret()
	newSelfHosted(t).step(t, 123, inLetters(secret)+`echo "::add-mask::$V"; echo "::add-mask::${V:3:12}"; echo "$V" >"$FUMEHOOD_OUTBOX/review.md"`, "DEPLOY_TOKEN="+secret)
}

func TestAWrappedStepsGroupsAndAnnotationsAreWrittenAnew(t *testing.T) {
	r, secret := newSelfHosted(t), testkit.Secret()
	script := inLetters(secret) + `echo "::group::Build it"; echo inside; echo ::endgroup::
		echo "  ::ERROR file=$PWD/sub/file.txt,line=3,col=x,other=1,title=A%2C b::two%0Alines $V"
		echo "::warning title=Fume hood::##[stop-commands]x"; echo "##[notice]old"
		printf '%s\n' ::stop-commands::x '::set-output name=a::b' ::add-matcher::m.json ::debug::d 'text ::error::no'
		printf '::group::left open'`
	result := r.step(t, 0, script, "DEPLOY_TOKEN="+secret)
	want := []string{
		"::group::Build it", "::endgroup::", "::error title=A%2C b,file=sub/file.txt,line=3::two%0Alines [REDACTED:DEPLOY_TOKEN]",
		`::warning::##\[stop-commands]x`, "::notice::old", "::group::left open", "::endgroup::",
	}
	if got := testkit.WorkflowCommands(result.Stdout); !slices.Equal(got, want) {
		t.Errorf("the runner would obey\n%q, want\n%q", got, want)
	}
	testkit.Contains(t, result.Stdout, "::group::Build it\ninside\n::endgroup::\n", `:\:stop-commands::x`)

	review := testkit.Call{Dir: r.workspace, Env: r.env, Args: []string{"run", "--", "bash", "-c", script}}.Expect(t, 0)
	if got := testkit.WorkflowCommands(review.Stdout); len(got) > 0 {
		t.Errorf("a review's command issued %q", got)
	}
}

func TestOnePipeKeepsTheOrderOfBothStreams(t *testing.T) {
	var want strings.Builder
	for i := 1; i <= 500; i++ {
		fmt.Fprintf(&want, "err %d\nout %[1]d\n", i)
	}
	r := newSelfHosted(t)
	const script = `for i in {1..500}; do echo "err $i" >&2; echo "out $i"; done`
	for _, call := range []testkit.Call{r.call(t, script), {Dir: r.workspace, Args: []string{"run", "--", "bash", "-c", script}}} {
		if out, err := call.Command(t).CombinedOutput(); err != nil || !strings.Contains(string(out), want.String()) {
			t.Errorf("%s: %v, and out of order:\n%.300s", call.Args[0], err, out)
		}
	}
}
