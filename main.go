// Fumehood runs an AI pull-request reviewer on a stranger's pull request
// without risking a secret. See README.md, or run "fumehood help".
package main

import (
	"os"

	"github.com/fumehood/fumehood/internal/cli"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/runner"
)

func main() {
	runner.Init() // returns, unless this process is a part of a sandbox
	tools.Init()  // likewise, unless it is to run a Wasm tool
	os.Exit(cli.Main(os.Args[1:]))
}
