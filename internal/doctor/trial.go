package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

// tiers are in the order of preference.
var tiers = []runner.Isolation{runner.Namespaces, runner.Sudo, runner.Landlock}

// A trial is one way to build a sandbox.
type trial struct {
	tier            runner.Isolation
	withoutLandlock bool
	overlay         bool
	vm              runner.VMConfig
}

// run builds the sandbox, and runs a program in it.
func (t trial) run(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "fumehood-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(os.Chmod(dir, 0o755), os.MkdirAll(filepath.Join(dir, "a", "b"), 0o755)); err != nil {
		return err
	}
	workspace, err := runner.OpenWorkspace(ctx, runner.WorkspaceConfig{Tree: dir, Overlay: t.overlay, Isolation: t.tier})
	if err != nil {
		return err
	}
	defer workspace.Close()
	if t.overlay { // an overlay can be mounted and still be unable to do this
		if err := workspace.Root().RemoveAll("a"); err != nil {
			return fmt.Errorf("removing a directory: %w", err)
		}
	}
	sandbox, err := runner.New(ctx, runner.Config{
		Isolation: t.tier, VM: t.vm, UnsafeWithoutLandlock: t.withoutLandlock, Workspace: workspace, Programs: []string{self}, Listen: true,
	})
	if err != nil {
		return err
	}
	defer sandbox.Close()
	var said strings.Builder
	result, err := sandbox.Run(ctx, runner.Command{Args: []string{self, "version"}, Stderr: &said})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("a program in it ended with status %d: %s", result.Status, strings.TrimSpace(said.String()))
	}
	return err
}
