//go:build shipping

package shipping

import (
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
	scripts := projectFiles(t, "action/*.sh", "examples/self-hosted/*.sh", "scripts/*", ".ci/run")
	run(t, testkit.ModuleRoot(), append([]string{"shellcheck", "--external-sources", "--severity=warning"}, scripts...)...)
}
