// Package headstart starts a sandbox's first processes while this program is
// still being initialised, which keeps only one core busy. No setting has been
// read by then, so it is a guess, and is thrown away if the run wants another tier.
//
// It imports nothing but runner, or it would wait for the other initialisers.
package headstart

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/fumehood/fumehood/runner"
)

var guess atomic.Pointer[runner.Spare]

func init() {
	if likely(os.Args, os.Getenv("FUMEHOOD_ISOLATION")) {
		guess.Store(runner.NewSpare(runner.Auto))
	}
}

// likely reports whether a command line leads to a sandbox of the default tier.
func likely(args []string, variable string) bool {
	namesTier := func(arg string) bool { return strings.HasPrefix(arg, "--isolation") }
	return len(args) > 1 && (args[1] == "run" || args[1] == "shell") && variable == "" && !slices.ContainsFunc(args, namesTier)
}

// Spare is [runner.NewSpare], but returns the guess if that was right.
func Spare(isolation runner.Isolation) *runner.Spare {
	if isolation != runner.Auto && isolation != runner.Namespaces {
		Close()
	}
	if spare := guess.Swap(nil); spare != nil {
		return spare
	}
	return runner.NewSpare(isolation)
}

// Close ends the guess, unless it has been taken.
func Close() {
	if spare := guess.Swap(nil); spare != nil {
		_ = spare.Close() // it never fails
	}
}
