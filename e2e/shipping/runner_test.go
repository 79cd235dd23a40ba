//go:build shipping

package shipping

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const wrapped = "fumehood shell {0}"

func newJob(t *testing.T, steps ...workerStep) workerJob {
	t.Helper()
	hub, pull := pullRequest(t, fakegithub.PullSpec{})
	return workerJob{hub: hub, pull: pull, steps: steps}
}

// actionStep uses the Action to run script, with more inputs as names and values.
func actionStep(script string, inputs ...string) workerStep {
	with := map[string]string{"binary": "fumehood", "run": script}
	for i := 0; i < len(inputs); i += 2 {
		with[inputs[i]] = inputs[i+1]
	}
	return workerStep{id: "fumehood", with: with}
}

func TestTheRunnerRunsTheAction(t *testing.T) {
	key, marker := testkit.Secret(), filepath.Join(t.TempDir(), "marker")
	hostile := `"'; touch ` + marker + "; $(touch " + marker + ") #"
	job := newJob(t, actionStep(`echo "got [$ONE] [$TITLE]"; env | od -An -v -tx1 | tr -d ' \n'; echo; unshare --user true || true; `+reviewScript,
		"env", "ONE=1\nTITLE="+hostile+"\n", "provider", "anthropic", "api-key", "${{ secrets.KEY }}"))
	job.secrets, job.outputs = map[string]string{"KEY": key}, map[string]string{}
	for _, name := range []string{"outcome", "digest", "result-dir", "comment-url"} {
		job.outputs[name] = "${{ steps.fumehood.outputs." + name + " }}"
	}
	w := job.start(t)
	got := w.expect(t, "succeeded")

	checkReviewed(t, job.pull)
	testkit.Contains(t, got.log, "got [1] ["+hostile+"]", hex.EncodeToString([]byte("ONE=1")))
	for _, secret := range []string{key, job.hub.Token, w.service.token} { // in hex, which the runner does not mask
		testkit.Lacks(t, got.log, hex.EncodeToString([]byte(secret)))
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("an input ran as a command")
	}
	testkit.Contains(t, fmt.Sprint(got.Outputs), "outcome:{published}", "digest:{sha256:", "result-dir:{/", "comment-url:{"+job.pull.OnlyComment().URL+"}")
	testkit.Contains(t, got.summary, "Fumehood: published", got.Outputs["digest"].Value)
	testkit.Contains(t, got.annotations(), "warning: Fumehood: fumehood: alert: ")
}

func TestTheRunnerShowsAFailure(t *testing.T) {
	job := newJob(t, actionStep("true", "timeout", "soon"))
	job.outputs = map[string]string{"outcome": "${{ steps.fumehood.outputs.outcome }}"}
	got := job.start(t).expect(t, "failed")
	testkit.Contains(t, got.annotations(), "failure: Fumehood: ", "timeout", "exit code 125")
	testkit.Contains(t, fmt.Sprint(got.Outputs), "outcome:{error}")
}

// Each script is built so that the runner, which prints it, shows no result.
func TestTheRunnerObeysNoCommandFromTheSandbox(t *testing.T) {
	forms := []string{`::warning::%s\n`, ` \t::warning::%s\n`, `::WARNING::%s\n`, `text\r::warning::%s\n`, `\302\240::warning::%s\n`, `text #''#[warning]%s\n`}
	const plainForms = 4
	var script strings.Builder
	for i, form := range forms {
		fmt.Fprintf(&script, "printf '%s' forged-%d >&%d\n", form, i, 1+i%2)
	}
	script.WriteString(`echo ::set-output name=forged::yes; echo ::add-mask::"$(echo hidden | rev)"; echo "shown: $(echo hidden | rev)"`)

	for name, step := range map[string]workerStep{
		"bare": {id: "fumehood", run: script.String()}, "wrapped": {id: "fumehood", run: script.String(), shell: wrapped}, "action": actionStep(script.String()),
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t, step)
			job.outputs = map[string]string{"forged": "${{ steps.fumehood.outputs.forged }}"}
			got, obeyed := job.start(t).expect(t, "succeeded"), name == "bare"
			for i, form := range forms {
				shown := obeyed || name == "wrapped" && i < plainForms // which Fumehood writes anew
				if strings.Contains(got.annotations(), fmt.Sprint("forged-", i)) != shown {
					t.Errorf("%s: obeyed is not %v:\n%s", form, shown, got.annotations())
				}
			}
			if (got.Outputs["forged"].Value == "yes") != obeyed || strings.Contains(got.log, "shown: ***") != obeyed {
				t.Errorf("set-output, add-mask: obeyed is not %v: %v\n%s", obeyed, got.Outputs, got.log)
			}
		})
	}
}

func TestTheRunnerRunsAWrappedStep(t *testing.T) {
	// The runner is not told of this secret, so only Fumehood can mask it.
	secret := testkit.Secret()
	job := newJob(t,
		workerStep{id: "wrapped", shell: wrapped, env: map[string]string{"FUMEHOOD_EXPORT_ENV": "KEPT"}, run: `
			secret=$(echo ` + strings.Join(strings.Split(secret, ""), ".") + ` | tr -d .)
			echo "in the log: $secret"
			printf 'lines<<END\n%s\n%s\nEND\n' "$(cat greeting.txt)" "$secret" >>"$GITHUB_OUTPUT"
			printf 'KEPT=1\nDROPPED=1\n' >>"$GITHUB_ENV"
			echo "In the summary: $secret" >>"$GITHUB_STEP_SUMMARY"
			test ! -e ../../../.credentials`},
		workerStep{run: `test -e ../../../.credentials; echo "later: [$KEPT] [${DROPPED-}]"`})
	job.env = []string{"DEPLOY_TOKEN=" + secret, "FUMEHOOD_ON_SECRET=redact"}
	job.outputs = map[string]string{"lines": "${{ steps.wrapped.outputs.lines }}"}
	got := job.start(t).expect(t, "succeeded")

	testkit.Contains(t, got.log, "in the log: [REDACTED:DEPLOY_TOKEN]", "later: [1] []")
	testkit.Contains(t, got.Outputs["lines"].Value, "goodbye\n[REDACTED:DEPLOY_TOKEN]")
	testkit.Contains(t, got.summary, "In the summary: ", "REDACTED:DEPLOY")
	testkit.Contains(t, got.annotations(), "notice: Fumehood: fumehood: dropped from GITHUB_ENV", "DROPPED")
	testkit.Lacks(t, fmt.Sprint(got), secret)
}

func TestTheRunnerRunsAJobOfWrappedStepsAndAWrappedAction(t *testing.T) {
	dir, carried := t.TempDir(), map[string]string{"FUMEHOOD_WORKSPACE": "job", "FUMEHOOD_KEEP": "junit.xml"}
	testkit.WriteFiles(t, dir, map[string]string{"action.yml": `
inputs: {word: {}}
outputs: {verdict: {value: '${{ steps.say.outputs.it }}'}}
runs: {using: composite, steps: [{id: say, shell: bash, run: 'echo "it=very ${{ inputs.word }}" >>"$GITHUB_OUTPUT"'}]}`})
	job := newJob(t,
		workerStep{shell: wrapped, env: carried, run: `echo built | rev >program; echo "::error file=greeting.txt,line=1::$(cat program)"`},
		workerStep{shell: wrapped, env: carried, run: `cp program junit.xml`},
		workerStep{run: `test ! -e program; echo "kept: $(cat junit.xml)"`},
		workerStep{id: "review", with: map[string]string{"binary": "fumehood", "action": dir, "with": "word: good\n"}})
	job.outputs = map[string]string{"verdict": "${{ fromJSON(steps.review.outputs.outputs).verdict }}"}
	got := job.start(t).expect(t, "succeeded")
	testkit.Contains(t, got.log, "kept: tliub")
	testkit.Contains(t, got.annotations(), "tliub")
	testkit.Contains(t, got.Outputs["verdict"].Value, "very good")
}

func TestTheRunnerRunsTheExampleHooks(t *testing.T) {
	hooks := filepath.Join(testkit.ModuleRoot(), "examples", "self-hosted")
	job := newJob(t, workerStep{shell: wrapped, run: `echo "the step says $(cat greeting.txt)"`})
	job.env = []string{
		"ACTIONS_RUNNER_HOOK_JOB_STARTED=" + hooks + "/job-started.sh", "ACTIONS_RUNNER_HOOK_JOB_COMPLETED=" + hooks + "/job-completed.sh",
		"FUMEHOOD_STORE=" + filepath.Join(t.TempDir(), "store"),
	}
	got := job.start(t).expect(t, "succeeded")
	testkit.Contains(t, got.log, "Ready: a run gets", "the step says goodbye", "job-completed.sh")
	testkit.Lacks(t, got.annotations(), "could not be trimmed")

	job.env = append(job.env, "FUMEHOOD_CEILING="+filepath.Join(t.TempDir(), "absent.yml"))
	got = job.start(t).expect(t, "failed")
	testkit.Contains(t, got.log, "Not ready")
	testkit.Lacks(t, got.log, "the step says goodbye")
}

func TestTheRunnerCancels(t *testing.T) {
	mark := testkit.Secret()
	script := `trap 'echo "said $(cat greeting.txt)"; exit 7' INT TERM; (exec -a ` + mark + ` sleep 600) & while sleep 0.1; do :; done`
	count := `grep -las '^` + mark + `' /proc/*/cmdline | wc -l`
	for name, step := range map[string]workerStep{"action": actionStep(script), "wrapped": {shell: wrapped, run: script}} {
		t.Run(name, func(t *testing.T) {
			w := newJob(t, step, workerStep{condition: "always()", run: `echo "left: $(` + count + `)"`}).start(t)
			for run(t, "/", "sh", "-c", count) == "0\n" && w.service.result().Conclusion == "" {
				time.Sleep(200 * time.Millisecond)
			}
			w.send(t, cancelRequest, "")
			testkit.Contains(t, w.expect(t, "canceled").log, "said goodbye", "left: 0")
		})
	}
}
