package tools

import (
	"os"
	"testing"

	"github.com/fumehood/fumehood/runner"
)

func TestMain(m *testing.M) {
	runner.Init()
	os.Exit(m.Run())
}

// BenchmarkCall runs "true" as a tool, so all of its time is a call's overhead.
func BenchmarkCall(b *testing.B) {
	workspace, err := runner.OpenWorkspace(b.Context(), runner.WorkspaceConfig{Tree: b.TempDir(), Path: "/workspace"})
	if err != nil {
		b.Fatal(err)
	}
	defer workspace.Close()
	declared, err := Parse("tools.yml", []byte(`tools: {nothing: {description: Do nothing, run: ["true"]}}`), nil)
	if err != nil {
		b.Fatal(err)
	}
	s, err := New(b.Context(), Config{Tools: declared, Sandbox: runner.Config{Workspace: workspace, Isolation: runner.Auto, Path: os.Getenv("PATH")}})
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	for b.Loop() {
		if c := s.carryOut(b.Context(), "nothing", nil); c.Outcome != Succeeded {
			b.Fatal(c.Output)
		}
	}
}
