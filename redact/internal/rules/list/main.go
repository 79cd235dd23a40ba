// List prints the built-in rules' keywords or expressions, one a line, for the
// peers in scripts/bench. It is not in the binary.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/fumehood/fumehood/redact/internal/rules"
)

func main() {
	if len(os.Args) != 2 || os.Args[1] != "keywords" && os.Args[1] != "expressions" {
		log.Fatal("usage: list keywords|expressions")
	}
	for _, rule := range rules.Builtin() {
		switch {
		case rule.NeedsPath(): // a stream has none
		case os.Args[1] == "keywords":
			fmt.Println(strings.Join(rule.Keywords, "\n"))
		default:
			fmt.Println(rule.Expression())
		}
	}
}
