// Fumehood runs an AI pull-request reviewer on a stranger's pull request
// without risking a secret. See README.md, or run "fumehood help".
package main

import (
	"os"

	"github.com/fumehood/fumehood/internal/cli"
	"github.com/fumehood/fumehood/runner"
)

func main() {
	runner.Init() // returns, unless this process is a part of a sandbox
	os.Exit(cli.Main(os.Args[1:]))
}
