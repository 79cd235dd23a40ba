//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func (r run) report(t *testing.T) (report audit.StoredReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(testkit.ReadFile(t, r.out, "report.json")), &report); err != nil || report.Coverage == nil {
		t.Fatalf("the report has no coverage: %v", err)
	}
	return report
}

func source(name string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "\tif %s[%d] < 0 && \"é\\n\" != s { // → check\r\n\n\t}\n", name, i)
	}
	return text.String()
}

func TestWhatEachAgentShowedItsModelIsMeasured(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		files := map[string]string{"cut.go": source("cut", 30_000)}
		for _, name := range []string{"plain", "numbered", "diffed", "own", "never"} {
			files[name+".go"] = source(name, 5)
		}
		hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, files)
		own := fakemodel.Shell("cd /workspace && grep -Hn '' own.go")
		if agent == "claude" {
			own = fakemodel.Call("Read", map[string]any{"file_path": "/workspace/own.go"})
		}
		r := review(t, hub, pull, agent, 122, []fakemodel.Turn{
			fakemodel.Shell("cat /workspace/plain.go"), fakemodel.Shell("nl -ba /workspace/numbered.go"), own,
			fakemodel.Shell("cd /workspace; git diff pull/base...pull/head -- diffed.go"),
			fakemodel.Shell("cat /workspace/cut.go"), // the agent cuts this short
			fakemodel.Shell("cat /workspace/never.go >/dev/null"), fakemodel.Say("No problems."),
		}, "--fail-on", "unread", "--model", "chosen-1", "--instructions", "Mind the locks.")
		testkit.Contains(t, pull.OnlyComment().Body, "No problems.", "shown 4 of 6 changed files", "`cut.go`, `never.go`")
		testkit.Contains(t, r.model.Bodies(), "Mind the locks.")
		if report := r.report(t); report.Agent != agent || report.Models[0] != "chosen-1" || report.Usage.CachedTokens != report.Usage.Requests*fakemodel.CachedTokens {
			t.Errorf("the report has %s, %v and %+v", report.Agent, report.Models, report.Usage)
		}
	})
}

func TestWhatTypedToolsShowIsMeasured(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		files := map[string]string{"read.go": source("read", 5), "diffed.go": source("diffed", 5), "never.go": source("never", 5)}
		hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, map[string]string{"tools.yml": "tools: {}"}, files)
		review(t, hub, pull, agent, 0, []fakemodel.Turn{
			fakemodel.Call("diff", map[string]any{"path": "diffed.go"}), fakemodel.Call("read_file", map[string]any{"path": "read.go"}),
			fakemodel.Call("submit_review", map[string]any{"summary": "Fine."}), fakemodel.Say("Done."),
		}, "--tools", "tools.yml")
		testkit.Contains(t, pull.OnlyComment().Body, "shown 2 of 3 changed files", "`never.go`")
	})
}
