//go:build shipping

package shipping

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// workflowRun is one run of a workflow under act, on this machine.
type workflowRun struct {
	hub      *fakegithub.Server
	event    fakegithub.Event
	workflow string   // its text
	action   string   // the tree that stands for fumehood/fumehood@main
	checkout string   // what actions/checkout gives; default: nothing
	env      []string // the runner's own
	secrets  []string
	flags    []string
}

// expect runs the workflow and returns the log, which act is told not to mask.
func (w workflowRun) expect(t *testing.T, status int) string {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{
		"workflow.yml": w.workflow,
		"event.json":   string(w.event.Payload),
		"secrets":      strings.Join(append(w.secrets, "GITHUB_TOKEN="+w.hub.Token), "\n"),
	})
	args := []string{"act", w.event.Name, "--actor", w.event.Actor, "--workflows", dir + "/workflow.yml", "--eventpath", dir + "/event.json",
		"--secret-file", dir + "/secrets", "--insecure-secrets", "--platform", "ubuntu-latest=-self-hosted", "--platform", "self-hosted=-self-hosted",
		"--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-",
		"--local-repository", "fumehood/fumehood@main=" + w.action,
		"--env", "GITHUB_REPOSITORY=" + fakegithub.Repository, "--env", "GITHUB_SERVER_URL=" + w.hub.URL,
		"--env", "GITHUB_API_URL=" + w.hub.APIURL, "--env", "GITHUB_GRAPHQL_URL=" + w.hub.GraphQLURL,
		"--env", "GITHUB_REF=" + w.event.Ref, "--env", "SHA_REF=" + w.event.SHA,
	}
	if w.checkout == "" {
		w.checkout = t.TempDir()
	}
	env := append([]string{"ACT_DISABLE_VERSION_CHECK=1", "TMPDIR=" + t.TempDir()}, w.env...)
	log := expect(t, status, command(t, w.checkout, env, append(args, w.flags...)...))
	testkit.Lacks(t, log, w.hub.Token)
	return log
}

// oneStep is a workflow that uses the Action with inputs, and prints its outputs.
func oneStep(inputs map[string]string) string {
	var with strings.Builder
	for name, value := range inputs {
		fmt.Fprintf(&with, "          %s: %q\n", name, value)
	}
	return `on: pull_request
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: fumehood
        uses: fumehood/fumehood@main
        with:
` + with.String() + `      - if: always()
        env:
          OUTPUTS: ${{ toJSON(steps.fumehood.outputs) }}
        run: echo "$OUTPUTS"
`
}

func TestActFindsTheBinaryInEachWay(t *testing.T) {
	// Without main.go a build would fail, so only the way under test can succeed.
	unbuildable := func(t *testing.T, src string) string {
		if err := os.Remove(filepath.Join(src, "main.go")); err != nil {
			t.Fatal(err)
		}
		return src
	}
	review := func(t *testing.T, action, binary string, env ...string) string {
		hub, pull := pullRequest(t, fakegithub.PullSpec{})
		log := workflowRun{hub: hub, event: pull.Event("pull_request"), action: action, checkout: pull.Checkout(), env: env,
			workflow: oneStep(map[string]string{"binary": binary, "run": reviewScript})}.expect(t, 0)
		checkReviewed(t, pull)
		testkit.Contains(t, log, `"comment-url": "`+pull.OnlyComment().URL, `"digest": "sha256:`, `"result-dir": "/`)
		return log
	}
	t.Run("input", func(t *testing.T) {
		review(t, unbuildable(t, source(t)), testkit.Binary())
	})
	t.Run("release", func(t *testing.T) {
		src, archive := pinned(t)
		testkit.Contains(t, review(t, unbuildable(t, src), "", releases(t, serving(archive))), "downloading "+hostArchive)
	})
	t.Run("source", func(t *testing.T) {
		src := source(t)
		testkit.WriteFiles(t, src, map[string]string{"action/checksums.txt": "# none\n"})
		testkit.Contains(t, review(t, src, ""), "building from source")
	})
}

func TestActKeepsInputsAsText(t *testing.T) {
	hub, pull := pullRequest(t, fakegithub.PullSpec{})
	key, marker := testkit.Secret(), filepath.Join(t.TempDir(), "marker")
	hostile := `"'; touch ` + marker + "; $(touch " + marker + ") #"
	log := workflowRun{hub: hub, event: pull.Event("pull_request"), action: source(t), checkout: pull.Checkout(), secrets: []string{"KEY=" + key},
		workflow: oneStep(map[string]string{
			"binary": testkit.Binary(), "env": "ONE=1\nTITLE=" + hostile + "\n", "provider": "anthropic", "api-key": "${{ secrets.KEY }}",
			"run": `echo "[$ONE] [$TITLE]"; env | rev; exit 3`,
		})}.expect(t, 1)
	testkit.Contains(t, log, "[1] ["+hostile+"]", `"outcome": "failed"`, "YEK_IPA_CIPORHTNA")
	reversed := []byte(log)
	slices.Reverse(reversed)
	testkit.Lacks(t, string(reversed), key, hub.Token)
	if _, err := os.Stat(marker); err == nil {
		t.Error("an input ran as a command")
	}
}

func TestActRunsTheSelfTest(t *testing.T) {
	src := source(t)
	testkit.Git(t, src, "init", "-q", "-b", "main")
	testkit.Commit(t, src, nil)
	hub := fakegithub.New(t, src)
	event := fakegithub.Event{Name: "push", Payload: []byte("{}"), Actor: fakegithub.Maintainer, Ref: "refs/heads/main", SHA: testkit.Git(t, src, "rev-parse", "HEAD")}
	log := workflowRun{hub: hub, event: event, action: src, checkout: src, flags: []string{"--job", "action", "--matrix", "os:ubuntu-latest"},
		workflow: testkit.ReadFile(t, src, ".github/workflows/self-test.yml")}.expect(t, 0)
	testkit.Contains(t, log, "Reviewed "+event.SHA, "using [REDACTED:SELF_TEST_TOKEN]")
}

// example returns an example workflow in which reviewScript stands in for the
// agent, and the binary under test for a release.
func example(t *testing.T, name string) string {
	t.Helper()
	workflow := testkit.ReadFile(t, testkit.ModuleRoot(), "examples", "workflows", name)
	workflow = regexp.MustCompile(`npm install .*`).ReplaceAllString(workflow, `"true"`)
	workflow = regexp.MustCompile(`agent: \w+`).ReplaceAllLiteralString(workflow, fmt.Sprintf("run: %q\n          provider: anthropic", reviewScript))
	return regexp.MustCompile(`(?s)fumehood@main\n.*? with:\n`).ReplaceAllString(workflow, "${0}          binary: "+testkit.Binary()+"\n")
}

// artifactActions returns act's flags for stand-ins that keep artifacts in store.
func artifactActions(t *testing.T, store string) []string {
	t.Helper()
	var flags []string
	for name, script := range map[string]string{
		"actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f":   `cp -r "$DIR" "` + store + `/$NAME"`,
		"actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c": `cp -r "` + store + `/$NAME" "$DIR"`,
	} {
		dir := t.TempDir()
		testkit.WriteFiles(t, dir, map[string]string{"action.yml": `
inputs: {name: {description: name}, path: {description: path}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {NAME: "${{ inputs.name }}", DIR: "${{ inputs.path }}"}
      run: ` + script + "\n"})
		flags = append(flags, "--local-repository", name+"="+dir)
	}
	return flags
}

func TestActRunsTheExamples(t *testing.T) {
	action := source(t)
	secrets := []string{"ANTHROPIC_API_KEY=" + testkit.Secret(), "OPENAI_API_KEY=" + testkit.Secret()}

	t.Run("review", func(t *testing.T) {
		hub, pull := pullRequest(t, fakegithub.PullSpec{})
		workflowRun{hub: hub, event: pull.Event("pull_request"), action: action, secrets: secrets, workflow: example(t, "review.yml")}.expect(t, 0)
		checkReviewed(t, pull)
	})
	withPolicy := func(t *testing.T, spec fakegithub.PullSpec) (*fakegithub.Pull, workflowRun) {
		hub, pull, _ := fakegithub.WithChange(t, spec,
			map[string]string{".github/fumehood.yml": "env: [POLICY=base]\nprovider: anthropic\n"},
			map[string]string{".github/fumehood.yml": "env: [POLICY=head]\n", "greeting.txt": "goodbye\n"})
		return pull, workflowRun{hub: hub, action: action, secrets: secrets, checkout: hub.Checkout("main"),
			workflow: example(t, "fork.yml") + fmt.Sprintf("          run: %q\n", `test "$POLICY" = base; `+reviewScript)}
	}
	t.Run("fork", func(t *testing.T) {
		pull, w := withPolicy(t, fakegithub.PullSpec{Fork: true})
		w.event = pull.Event("pull_request")
		testkit.Lacks(t, w.expect(t, 0), "fumehood@main")
		w.event = pull.Event("issue_comment") // by its author
		testkit.Contains(t, w.expect(t, 0), "skipped")
		if comments := pull.Comments(); len(comments) != 1 {
			t.Fatalf("more comments than the author's before a maintainer asked: %v", comments)
		}
		w.event = pull.EventBy("issue_comment", "", fakegithub.Maintainer)
		w.expect(t, 0)
		checkReviewed(t, pull)
	})
	t.Run("fork, on a branch of the repository's own", func(t *testing.T) {
		pull, w := withPolicy(t, fakegithub.PullSpec{})
		w.event, w.checkout = pull.Event("pull_request"), pull.Checkout()
		w.expect(t, 0)
		checkReviewed(t, pull)
	})
	t.Run("label", func(t *testing.T) {
		hub, pull := pullRequest(t, fakegithub.PullSpec{Fork: true})
		w := workflowRun{hub: hub, event: pull.Event("pull_request_target"), action: action, secrets: secrets, workflow: example(t, "label.yml")}
		testkit.Contains(t, w.expect(t, 0), "skipped")
		if comments := pull.Comments(); len(comments) != 0 {
			t.Fatalf("comments before the label: %v", comments)
		}
		pull.Label(fakegithub.Maintainer, "fumehood")
		w.event = pull.EventBy("pull_request_target", "labeled", fakegithub.Maintainer)
		w.expect(t, 0)
		checkReviewed(t, pull)
	})
	t.Run("comment", func(t *testing.T) {
		hub, pull := pullRequest(t, fakegithub.PullSpec{Fork: true})
		workflowRun{hub: hub, event: pull.EventBy("issue_comment", "", fakegithub.Maintainer), action: action, secrets: secrets, workflow: example(t, "comment.yml")}.expect(t, 0)
		checkReviewed(t, pull)
	})
	t.Run("approve-then-publish", func(t *testing.T) {
		hub, pull := pullRequest(t, fakegithub.PullSpec{Fork: true})
		log := workflowRun{hub: hub, event: pull.EventBy("issue_comment", "", fakegithub.Maintainer), action: action, secrets: secrets,
			workflow: example(t, "approve-then-publish.yml"), flags: artifactActions(t, t.TempDir())}.expect(t, 0)
		checkReviewed(t, pull)
		if url := pull.OnlyComment().URL; strings.Index(log, url) < strings.Index(log, "/publish]") {
			t.Errorf("the comment was not posted by the second job:\n%s", log)
		}
	})
	t.Run("redact-logs", func(t *testing.T) {
		hub, pull := pullRequest(t, fakegithub.PullSpec{})
		store, password := t.TempDir(), testkit.Secret()
		workflow := strings.NewReplacer("on: push", "on: pull_request", "make test LOG_DIR=logs", `mkdir logs; echo "using $DATABASE_PASSWORD" >logs/test.log`)
		workflowRun{hub: hub, event: pull.Event("pull_request"), action: action, secrets: []string{"DATABASE_PASSWORD=" + password},
			workflow: workflow.Replace(example(t, "redact-logs.yml")), flags: artifactActions(t, store)}.expect(t, 0)
		testkit.Contains(t, testkit.ReadTree(t, store), "using [REDACTED:DATABASE_PASSWORD]")
	})
	t.Run("self-hosted", func(t *testing.T) {
		hub, pull := pullRequest(t, fakegithub.PullSpec{})
		log := workflowRun{hub: hub, event: pull.Event("pull_request"), action: action, checkout: pull.Checkout(),
			env:      []string{"PATH=" + filepath.Dir(testkit.Binary()) + ":" + os.Getenv("PATH")},
			workflow: strings.Replace(example(t, "self-hosted.yml"), "make test", `cp greeting.txt built; test -d "$FUMEHOOD_OUTBOX"`, 1)}.expect(t, 0)
		testkit.Contains(t, log, "The tests passed.")
	})
}
