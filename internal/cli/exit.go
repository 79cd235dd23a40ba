package cli

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// Exit statuses of the commands that check something.
const (
	exitFound = 1
	exitError = 2
)

// exitCannotRun is the status of a failure in a command that passes on the
// statuses of another program, where 1 and 2 would be ambiguous.
const exitCannotRun = 125

// wrapsProgram is the annotation that marks such a command.
const wrapsProgram = "wraps-program"

// exitWith ends a command with a status and no further message.
type exitWith int

func (e exitWith) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// exitStatus turns a command's error into a status and what is left to report.
func exitStatus(cmd *cobra.Command, err error) (int, error) {
	var status exitWith
	switch {
	case err == nil:
		return 0, nil
	case errors.As(err, &status):
		return int(status), nil
	case cmd.Annotations[wrapsProgram] != "":
		return exitCannotRun, err
	}
	return exitError, err
}

// needsLinux is the PreRunE of every command that relies on the Linux kernel.
func needsLinux(cmd *cobra.Command, _ []string) error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("%q needs Linux; on %s, \"redact\" and \"scan\" work", cmd.CommandPath(), runtime.GOOS)
	}
	return nil
}
