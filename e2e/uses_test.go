//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// composite returns the metadata of an Action whose one step is a bash script.
func composite(inputs, script string) string {
	return "inputs: {" + inputs + "}\nruns:\n  using: composite\n  steps:\n    - shell: bash\n      run: |\n        " + strings.ReplaceAll(script, "\n", "\n        ") + "\n"
}

// wrap prepares Fumehood's own Action, on the runner, around the one in the directory.
func (r *selfHosted) wrap(t *testing.T, files map[string]string, env ...string) testkit.Call {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, files)
	call := r.call(t, "", append(env, "INPUT_ACTION="+dir)...)
	call.Args = []string{"action"}
	return call
}

func TestACompositeActionRunsAsOnTheRunner(t *testing.T) {
	r := newSelfHosted(t)
	testkit.Commit(t, r.workspace, map[string]string{"inner/action.yaml": `
inputs: {word: {default: unused}}
outputs: {twice: {value: '${{ inputs.word }} ${{ env.FROM_CALLER }}'}}
runs: {using: composite, steps: [{run: 'echo "inner sees [$FROM_CALLER]"', shell: sh}]}`})
	files := map[string]string{"bin/tool": "#!/bin/sh\necho the tool\n", "action.yml": `
inputs:
  Given: {required: true}
  version: {default: 1.10}
  repo: {default: '${{ github.repository }}'}
  lines: {}
  unusable: {default: '${{ secrets.X }}'}
outputs:
  all: {value: '${{ steps.nested.outputs.twice }}|${{ steps.soft.outcome }}|${{ steps.soft.conclusion }}|${{ steps.never.outcome }}'}
runs:
  using: composite
  steps:
    - uses: actions/checkout@v4
    - id: first
      shell: bash
      env: {GIVEN: '${{ inputs.given }}', LINES: '${{ inputs.lines }}'}
      run: |
        echo "$GIVEN|${{ inputs.version }}|${{ inputs.repo }}|$LINES|"
        echo word=one >>"$GITHUB_OUTPUT"; echo SHARED=yes >>"$GITHUB_ENV"; echo "${{ github.action_path }}/bin" >>"$GITHUB_PATH"
        echo "Summed up." >>"$GITHUB_STEP_SUMMARY"; echo "::warning::heard"; ! touch "$GITHUB_ACTION_PATH/x"
    - {id: soft, run: exit 3, shell: bash, continue-on-error: true}
    - {id: never, if: "env.SHARED != 'YES'", run: echo skipped one, shell: bash}
    - {run: 'tool; cat file.txt; echo "[$SHARED] [${GIVEN:-}]"', shell: 'sh -e {0}', working-directory: sub}
    - {id: nested, uses: ./inner, with: {word: '${{ steps.first.outputs.word }}'}, env: {FROM_CALLER: two}}
    - {run: exit 7, shell: bash}
    - {run: echo skipped two, shell: bash}
    - {if: '${{ failure() }}', run: echo cleaned up, shell: bash}
`}
	const with = "INPUT_WITH=given: \"${{ github.token }} stays: text\" # as in a workflow\nunusable: x\nlines: |-\n  a\n  b=c"
	for _, tier := range []string{"namespaces", "landlock"} {
		result := r.wrap(t, files, with, "INPUT_ISOLATION="+tier).Expect(t, 7)
		testkit.Contains(t, result.Stdout, "${{ github.token }} stays: text|1.10|octo/demo|a\nb=c|\n::warning::heard\nthe tool\nin sub\n[yes] []\ninner sees [two]\ncleaned up\n")
		testkit.Contains(t, result.Stderr, "actions/checkout@v4 is passed over", "dropped from GITHUB_ENV")
		testkit.Contains(t, r.commandFile(t, "STEP_SUMMARY"), "Summed up.")
		if outputs := r.variables(t, "OUTPUT"); outputs["all"] != "one two|failure|success|skipped" || outputs["word"] != "" || outputs["outcome"] != "failed" {
			t.Errorf("in the tier %s, the outputs are %q", tier, outputs)
		}
	}
}

func TestAnActionThatCannotRunIsRefusedByName(t *testing.T) {
	r := newSelfHosted(t)
	steps := func(second string) string {
		return "runs: {using: composite, steps: [{run: echo it ran, shell: bash}, " + second + "]}"
	}
	for metadata, want := range map[string]string{
		"runs: {using: docker, image: Dockerfile}":                   "Docker Action",
		steps("{uses: 'docker://alpine'}"):                           "docker://alpine: it is a Docker Action",
		steps("{run: 'echo ${{ hashFiles(''a'') }}', shell: bash}"):  "function hashFiles",
		steps("{if: matrix.os, run: a, shell: bash}"):                "context matrix",
		steps("{run: a, shell: cmd}"):                                `step 2: its shell is "cmd"`,
		steps("{uses: 'a/b@--upload-pack=x'}"):                       "OWNER/REPO",
		steps("{uses: /etc}"):                                        "only a directory of the checkout",
		"inputs: {k: {default: '${{ secrets.K }}'}}\n" + steps(""):   "default of the input k",
		"runs: {using: node24, main: ../../../../../bin/sh}":         "not among its files",
		"runs: {using: composite, steps: [{run: [a], shell: bash}]}": "plain value",
	} {
		result := r.wrap(t, map[string]string{"action.yml": metadata}).Expect(t, 125)
		testkit.Contains(t, result.Stderr, want)
		testkit.Lacks(t, result.Stdout, "it ran")
	}
	testkit.Commit(t, r.workspace, map[string]string{"loop/action.yml": steps("{uses: ./loop}")})
	for want, args := range map[string][]string{
		"10 deep": {"--action", "loop"}, "no action.yml": {"--action", r.root}, "set action": {"--with", "a=b", "--", "true"},
		"a command is given": {"--action", "loop", "--", "true"}, "context secrets": {"--action", "loop", "--with", "a=${{ secrets.A }}"},
	} {
		testkit.Contains(t, testkit.Call{Dir: r.workspace, Env: r.env, Args: append([]string{"run"}, args...)}.Expect(t, 125).Stderr, want)
	}
}

func TestAnActionComesFromACommitThatThePullRequestCannotChoose(t *testing.T) {
	says := func(words string) map[string]string {
		return map[string]string{"tools/review/action.yml": composite("", `cat "$GITHUB_ACTION_PATH/../words" >"$FUMEHOOD_OUTBOX/review.md"`), "tools/words": words}
	}
	head := says("The pull request's own.")
	head["added/action.yml"] = composite("", "true")
	hub, pull, repo := fakegithub.WithChange(t, fakegithub.PullSpec{}, says("The trusted one."), head)
	run := func(status int, action string) string {
		call := testkit.Call{Dir: pull.Checkout(), Env: hub.Env(pull.Event("pull_request")), Args: []string{"run", "--action", action}}
		return call.Expect(t, status).Stderr
	}
	main := testkit.Git(t, repo, "rev-parse", "main")
	for _, action := range []string{"./tools/review", "octo/demo/tools/review@main", "octo/demo/tools/review@" + main} {
		testkit.Contains(t, run(0, action), "commit "+main)
		testkit.Contains(t, pull.OnlyComment().Body, "The trusted one.")
	}
	run(0, "octo/demo/tools/review@"+pull.Head)
	testkit.Contains(t, pull.OnlyComment().Body, "s own.")
	testkit.Contains(t, run(125, "./added"), "not in the trusted commit")
	testkit.Contains(t, run(125, "octo/demo@v9"), "no tag, branch or commit v9")
}

func TestKeysAmongAnActionsInputsBecomePlaceholders(t *testing.T) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, map[string]string{"main.txt": "x\n"})
	key, personal, other, dir := testkit.Secret(), testkit.Secret(), testkit.Secret(), t.TempDir()
	model := fakemodel.New(t, fakemodel.OpenAI, key, fakemodel.Say("Unasked."))
	gateway := slices.DeleteFunc(model.Env(), func(variable string) bool { return strings.Contains(variable, key) })
	testkit.WriteFiles(t, dir, map[string]string{"action.yml": composite("token: {default: '${{ github.token }}'}, header: {}, repo-token: {}, openai_api_key: {}", `
test "${{ inputs.token }}|${{ inputs.header }}|${{ inputs.repo-token }}" = "$GITHUB_TOKEN|Bearer $GITHUB_TOKEN|$GITHUB_TOKEN"
test "${{ inputs.openai_api_key }}" = "$OPENAI_API_KEY"; echo "${GITHUB_TOKEN:0:11} ${OPENAI_API_KEY:0:11}"`)})
	run := func(status int, more string) testkit.Result {
		with := fmt.Sprintf("INPUT_WITH=header=Bearer %s\nrepo-token=%s\nopenai_api_key=%s\n%s", hub.Token, personal, key, more)
		env := slices.Concat(hub.Env(pull.Event("pull_request")), gateway, []string{"INPUT_ACTION=" + dir, with})
		result := testkit.Call{Dir: pull.Checkout(), Env: env, Args: []string{"action"}}.Expect(t, status)
		testkit.Lacks(t, result.Output(), hub.Token, key, personal, other)
		return result
	}
	testkit.Contains(t, run(0, "").Stdout, "placeholder placeholder")
	testkit.Contains(t, run(123, "slack-token="+other).Stderr, "the input slack-token holds the secret")
}

func TestTheKeyOfAnyAccountMayBeAnActionsInput(t *testing.T) {
	const gateway = "=https://gateway.test"
	key, repo, dir := testkit.Secret(), testkit.Repo(t, oneFile), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"action.yml": composite("azure-key: {}, key: {}", `given=${{ inputs.azure-key }}${{ inputs.key }}; echo "got ${given:0:11}"`)})
	for _, env := range [][]string{
		{"INPUT_WITH=azure-key=" + key, "AZURE_OPENAI_ENDPOINT" + gateway},
		{"INPUT_WITH=azure-key=" + key, "ANTHROPIC_FOUNDRY_BASE_URL" + gateway},
		{"INPUT_WITH=key=sk-ant-oat01-" + key, "ANTHROPIC_BASE_URL" + gateway},
		{"INPUT_WITH=key=" + key, "AZURE_OPENAI_API_KEY=" + key, "INPUT_PROVIDER=azure", "AZURE_OPENAI_ENDPOINT" + gateway},
		{"INPUT_WITH=key=" + key, "AWS_BEARER_TOKEN_BEDROCK=" + key, "INPUT_PROVIDER=bedrock", "AWS_REGION=us-east-1", "ANTHROPIC_BEDROCK_BASE_URL" + gateway},
		{"INPUT_WITH=key=" + key, "GOOGLE_API_KEY=" + key, "INPUT_PROVIDER=vertex", "GOOGLE_VERTEX_BASE_URL" + gateway},
	} {
		result := testkit.Call{Dir: repo, Env: append(env, "INPUT_ACTION="+dir), Args: []string{"action"}}.Expect(t, 0)
		testkit.Contains(t, result.Stdout, "got placeholder")
		testkit.Lacks(t, result.Output(), key)
	}
}

func TestAJavaScriptActionGetsTheRunnersOwnNode(t *testing.T) {
	r := newSelfHosted(t)
	testkit.WriteFiles(t, r.root, map[string]string{
		"externals/node24/bin/node": "#!/bin/sh\necho \"the runner's node: $(cat \"$1\")\"\n",
	})
	if err := os.WriteFile(r.root+"/bin/Runner.Listener", []byte(testkit.ReadFile(t, "/bin/sh")), 0o755); err != nil {
		t.Fatal(err)
	}
	cmd := r.wrap(t, map[string]string{"action.yml": "runs: {using: node20, main: a.js}", "a.js": "its script"}).Command(t)
	cmd.Path, cmd.Args = r.root+"/bin/Runner.Listener", []string{"sh", "-c", `"$0" action; exit`, cmd.Path}
	out, err := cmd.CombinedOutput()
	if testkit.Contains(t, string(out), "the runner's node: its script"); err != nil {
		t.Error(err)
	}
}
