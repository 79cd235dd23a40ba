// Fumehood runs an AI pull-request reviewer on a stranger's pull request
// without risking a secret. See README.md, or run "fumehood help".
package main

import (
	"os"

	"github.com/fumehood/fumehood/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
