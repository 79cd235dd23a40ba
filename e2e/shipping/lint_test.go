//go:build shipping

package shipping

import (
	goversion "go/version"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func projectFiles(t *testing.T, patterns ...string) []string {
	t.Helper()
	var all []string
	for _, pattern := range patterns {
		files, _ := filepath.Glob(filepath.Join(testkit.ModuleRoot(), pattern))
		if len(files) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		all = append(all, files...)
	}
	return all
}

func TestWorkflowsPassActionlint(t *testing.T) {
	workflows := projectFiles(t, ".github/workflows/*.yml", "examples/workflows/*.yml")
	run(t, testkit.ModuleRoot(), append([]string{"actionlint"}, workflows...)...)
	for _, workflow := range workflows {
		testkit.Contains(t, testkit.ReadFile(t, workflow), "\npermissions:")
	}
}

func TestWorkflowsPassZizmor(t *testing.T) {
	zizmor := []string{"zizmor", "--offline", "--color=never", "--strict-collection", "--config", ".github/zizmor.yml"}
	run(t, testkit.ModuleRoot(), append(zizmor, projectFiles(t, ".github/workflows/*.yml", "examples/workflows/*.yml", ".github/dependabot.yml", "action.yml")...)...)
}

// GitHub blocks that event in public repositories, unless a policy allows it.
func TestOnlyTheLabelExampleNeedsPullRequestTarget(t *testing.T) {
	for _, workflow := range projectFiles(t, "examples/workflows/*.yml") {
		if filepath.Base(workflow) != "label.yml" {
			testkit.Lacks(t, testkit.ReadFile(t, workflow), "pull_request_target")
		}
	}
}

func TestTheExamplePolicyAsksForNoMoreThanItsWorkflowGrants(t *testing.T) {
	var policy struct{ Scope []string }
	var workflow struct{ Permissions map[string]string }
	readYAML(t, &policy, testkit.ModuleRoot(), "examples/policy.yml")
	readYAML(t, &workflow, testkit.ModuleRoot(), "examples/workflows/fork.yml")
	for _, scope := range policy.Scope {
		if name, level, _ := strings.Cut(scope, ":"); workflow.Permissions[name] != level && workflow.Permissions[name] != "write" {
			t.Errorf("fork.yml does not grant %s", scope)
		}
	}
}

func TestExamplesInstallTheAgentsThatAreTested(t *testing.T) {
	tested := testkit.ReadFile(t, testkit.ModuleRoot(), "scripts/test-clients")
	for _, file := range projectFiles(t, "examples/*/review.yml", "examples/workflows/*.yml", "docs/*.md", "README.md") {
		for _, install := range regexp.MustCompile(`run: npm install .* (@[\w/-]+)(\S*)`).FindAllStringSubmatch(testkit.ReadFile(t, file), -1) {
			line, name, version := install[0], install[1], install[2]
			if version == "" || !strings.Contains(tested, name+version) {
				t.Errorf("%s: not the version in scripts/test-clients: %s", file, line)
			}
			if name == "@anthropic-ai/claude-code" { // without its script, npm leaves a stub
				testkit.Contains(t, line, " --allow-scripts="+name+" ")
			}
		}
	}
}

// Without the line, an older Go fetches 1.26.0, whose os.Root can be escaped.
func TestTheActionIsBuiltWithAMendedGo(t *testing.T) {
	_, rest, _ := strings.Cut(testkit.ReadFile(t, testkit.ModuleRoot(), "go.mod"), "\ntoolchain ")
	if toolchain, _, _ := strings.Cut(rest, "\n"); goversion.Compare(toolchain, "go1.26.5") < 0 {
		t.Errorf("go.mod's toolchain is %q, want go1.26.5 or later", toolchain)
	}
}

func TestOurWorkflowsPinActionsToCommits(t *testing.T) {
	pinned := regexp.MustCompile(`uses: (\./|\S+@[0-9a-f]{40} # v\S+)\n`)
	for _, workflow := range projectFiles(t, ".github/workflows/*.yml") {
		for line := range strings.Lines(testkit.ReadFile(t, workflow)) {
			if strings.Contains(line, "uses:") && !pinned.MatchString(line) {
				t.Errorf("%s: not pinned: %s", workflow, line)
			}
		}
	}
}

func TestScriptsPassShellcheck(t *testing.T) {
	scripts := projectFiles(t, "action/*.sh", "examples/self-hosted/*.sh", "scripts/*", ".ci/run", "e2e/machines/guest/*.sh", "e2e/machines/guest/boot")
	run(t, testkit.ModuleRoot(), append([]string{"shellcheck", "--external-sources", "--severity=warning"}, scripts...)...)
}
