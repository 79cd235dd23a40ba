package cli

import (
	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/job"
	"github.com/fumehood/fumehood/internal/job/plan"
)

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [flags] DIR",
		Short: "Run the proofs in a result directory again, on this checkout",
		Long: `Run the proofs that a run with --prove left in DIR, each in a fresh sandbox,
and compare the verdicts. The checkout must be the tree that was reviewed.
Nothing in DIR is trusted, and it sets no permission: give the settings that
the tests need as flags, or with --policy. Without --setup, the run's own
set-up is used, with no network.

Exit status: 0 the verdicts agree, 1 they do not, 2 an error or another tree.`,
		Args:    cobra.ExactArgs(1),
		PreRunE: needsLinux,
	}
	settings := addSettings(cmd, "dir", "policy", "store", "out", "isolation", "unsafe-without-landlock", "vm-kernel", "vm-accel", "workspace", "include", "writable", "read", "env", "allow-listen",
		"setup", "setup-host", "cache", "setup-credential", "secret-env", "rules", "on-alert",
		"allow-exec", "deny-exec", "ask-exec", "approver", "timeout", "max-memory", "max-procs", "max-disk", "max-output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := settings()
		if err != nil {
			return err
		}
		agree, err := job.Replay(cmd.Context(), a.output(), plan.Request{Settings: given}, args[0])
		if err == nil && !agree {
			return exitWith(exitFound)
		}
		return err
	}
	return cmd
}
