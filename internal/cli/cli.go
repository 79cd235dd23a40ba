// Package cli is the command line: commands, help and exit codes.
package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// app is what all commands share.
type app struct{}

// Main runs the command that args name and returns its exit status.
func Main(args []string) int {
	a := &app{}
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	status, err := exitStatus(cmd, err)
	if err != nil {
		a.say("%v", err)
	}
	return status
}

// say writes one of our own messages to stderr, redacted.
func (a *app) say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "fumehood: "+format+"\n", args...)
}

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
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})
	root.AddCommand(
		versionCommand(),
	)
	return root
}
