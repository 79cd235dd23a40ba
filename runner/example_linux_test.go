package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/fumehood/fumehood/runner"
)

func TestMain(m *testing.M) {
	runner.Init() // in a program, first in main
	os.Exit(m.Run())
}

func Example() {
	ctx := context.Background()
	workspace, err := runner.OpenWorkspace(ctx, runner.WorkspaceConfig{Tree: "/usr/share", Path: "/workspace"})
	if err != nil {
		log.Fatal(err)
	}
	defer workspace.Close()
	sandbox, err := runner.New(ctx, runner.Config{
		Isolation: runner.Auto,
		Workspace: workspace,
		Rules:     runner.Rules{Deny: []runner.Rule{{"rm"}}},
		OnEvent: func(event runner.Event) error {
			if e, ok := event.(runner.Exec); ok {
				fmt.Println(e.Verdict, e.Args)
			}
			return nil
		},
	})
	if err != nil {
		log.Panic(err)
	}
	defer sandbox.Close()
	result, err := sandbox.Run(ctx, runner.Command{Args: []string{"sh", "-c", "rm notes"}})
	fmt.Println(result.Status, err)
	// Output:
	// allowed [sh -c rm notes]
	// refused [rm notes]
	// 126 <nil>
}
