package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fumehood/fumehood/internal/job"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/textfile"
)

// input is our stdin, unless that is a terminal, which approvals need.
func input() io.Reader {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	return os.Stdin
}

func wrapping(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations, cmd.PreRunE = map[string]string{wrapsProgram: "yes"}, needsLinux
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	cmd := wrapping(&cobra.Command{
		Use:   "run [flags] (--agent NAME | -- COMMAND [ARG...])",
		Short: "Run a reviewer on a snapshot, in a sandbox, and publish what it found",
		Long: `Run an agent, or any command, on a read-only snapshot of the checkout, in a
sandbox that holds no credential. What it writes to $FUMEHOOD_OUTBOX/review.md
is scanned, and then posted on the pull request or printed.

The exit status is the command's own, or: 122 the review meets fail-on,
123 blocked by the policy or a secret, 124 a limit ran out,
125 Fumehood could not run or publish.`,
		Example: "  fumehood run --agent claude\n  fumehood run --provider openai --allow-host docs.example.com -- ./review.sh",
	})
	cmd.Flags().SetInterspersed(false)
	settings := addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := settings()
		if err != nil {
			return err
		}
		request := plan.Request{Mode: plan.Review, Settings: given, Command: args, Stdin: input()}
		return exitWith(job.Run(cmd.Context(), a.output(), request))
	}
	return cmd
}

const maxScript = 4 << 20

func (a *app) shellCommand() *cobra.Command {
	return wrapping(&cobra.Command{
		Use:   "shell SCRIPT",
		Short: "Run a workflow's step in the sandbox, as in \"shell: fumehood shell {0}\"",
		Long: `Run a bash script in the sandbox, as a runner runs a step. Settings come from
variables such as FUMEHOOD_ALLOW_HOST, or from the file that FUMEHOOD_POLICY
names. The step's outputs and summary are passed on, redacted.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New(`give one script; in a workflow, write "shell: fumehood shell {0}"`)
			}
			given, err := policy.FromEnv(policy.ShellPrefix, os.Getenv)
			if err != nil {
				return err
			}
			path, err := locate(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			script, err := textfile.Read(path.String(), maxScript)
			if err != nil {
				return fmt.Errorf("reading the script: %w", err)
			}
			request := plan.Request{Mode: plan.Step, Settings: given, Script: script, Stdin: input()}
			return exitWith(job.Run(cmd.Context(), a.output(), request))
		},
	})
}

func (a *app) publishCommand() *cobra.Command {
	cmd := wrapping(&cobra.Command{
		Use:   "publish [flags] DIR",
		Short: "Post the review in the result directory of an earlier run",
		Long: `Post the review that a run with "--publish none" left in DIR. Nothing in DIR is
trusted: the review is checked again, and the pull request is the event's.`,
		Args: cobra.ExactArgs(1),
	})
	settings := addSettings(cmd, "dir", "policy", "pr", "forge", "outsiders", "secret-env", "rules", "on-secret", "publish", "comment-key", "allow-link", "fail-on", "on-failure", "check", "isolation", "unsafe-without-landlock")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := settings()
		if err != nil {
			return err
		}
		return exitWith(job.Publish(cmd.Context(), a.output(), plan.Request{Settings: given}, args[0]))
	}
	return cmd
}
