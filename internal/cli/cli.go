// Package cli is the command line: commands, help and exit codes.
package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/headstart"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/redact"
)

// app is what all commands share.
type app struct {
	log *actions.Log
	// redactor knows the secrets of the environment, and those that a command
	// adds. It is made on first use.
	redactor func() *redact.Redactor
}

// Main runs the command that args name and returns its exit status.
func Main(args []string) int {
	defer headstart.Close()
	a := &app{
		log: actions.NewLog(os.Stdout, os.Stderr, actions.Running()),
		redactor: sync.OnceValue(func() *redact.Redactor {
			r := redact.New()
			r.AddEnviron(slices.DeleteFunc(os.Environ(), isSetting))
			return r
		}),
	}
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	status, err := exitStatus(cmd, err)
	if err != nil {
		a.log.Say(actions.Error, a.redactor().Sprintf("%v", err))
	}
	return status
}

// isSetting reports whether a variable holds a setting. None is a secret,
// though "credential" sounds like one, and the workflow in the tree repeats it.
func isSetting(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.ContainsFunc([]string{policy.InputPrefix, policy.ShellPrefix}, func(prefix string) bool {
		rest, ok := strings.CutPrefix(name, prefix)
		return ok && slices.ContainsFunc(policy.Settings(), func(s policy.Setting) bool { return rest == s.EnvName() })
	})
}

// say writes one of our own messages to stderr, redacted.
func (a *app) say(format string, args ...any) {
	a.log.Say(actions.Info, a.redactor().Sprintf(format, args...))
}

// stdout returns a writer to stdout that redacts. Close flushes it.
func (a *app) stdout() io.WriteCloser { return a.redactor().NewTextWriter(a.log.Out) }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fumehood",
		Short: "Run an AI reviewer on a stranger's pull request without risking a secret",
		Long: `Fumehood runs an AI pull-request reviewer as if the pull request had already
taken it over: on a read-only snapshot, in a sandbox that holds no credential,
with every log line and comment scanned before it leaves.

Start with "fumehood demo", which needs no account, key or network.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetUsageFunc(writeUsage)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})
	root.AddCommand(
		a.runCommand(),
		a.shellCommand(),
		a.publishCommand(),
		a.replayCommand(),
		a.actionCommand(),
		a.snapshotCommand(),
		a.doctorCommand(),
		demoCommand(),
		a.redactCommand(),
		a.scanCommand(),
		a.auditCommand(),
		versionCommand(),
	)
	return root
}
