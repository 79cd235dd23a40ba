package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Rules decide which programs may start. Deny beats Ask, which beats Allow.
// With no Allow rule all else is allowed.
//
// An Allow rule means the very file that its name gave when the command
// started, and its globs must cover all arguments. The command itself needs
// none. Deny and Ask rules also match any program of that name, and arguments
// may follow their globs. Deny is advice, since a program can be copied, and
// an allowed interpreter runs anything.
type Rules struct {
	Allow, Deny, Ask []Rule
}

// Rule is a program's name or path, then optional globs for its arguments, as
// in Rule{"git", "push", "*"}. With no globs, any arguments match. A lone *
// stands for any number of arguments; within a word, * stands for any text and
// ? for one character.
type Rule []string

// String joins the rule's words, with quotes around one that holds a space.
func (r Rule) String() string { return wire.Rule(r).String() }

func (r Rules) check() error {
	for _, rule := range slices.Concat(r.Allow, r.Deny, r.Ask) {
		if len(rule) == 0 || rule[0] == "" || strings.ContainsAny(rule[0], "*?") {
			return fmt.Errorf("the exec rule %q must begin with a program's name or path; only arguments take globs", rule)
		}
	}
	return nil
}
