// Fumehood runs an AI pull-request reviewer on a stranger's pull request
// without risking a secret. See README.md, or run "fumehood help".
package main

import (
	"os"
	"runtime/debug"
	"slices"

	"github.com/fumehood/fumehood/internal/cli"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/prove"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/internal/uses"
	"github.com/fumehood/fumehood/runner"
)

func main() {
	runner.Init()                                                             // returns, unless this process is a part of a sandbox
	tools.Init()                                                              // likewise, unless it is to run a Wasm tool
	uses.Init()                                                               // or a wrapped Action
	inspect.Init(slices.Concat(outbox.Tasks(), tools.Tasks(), prove.Tasks())) // or to parse what is hostile
	debug.SetGCPercent(300)                                                   // the heap is small, and a short run need not collect at all
	os.Exit(cli.Main(os.Args[1:]))
}
