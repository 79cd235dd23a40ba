package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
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
func (r Rule) String() string {
	words := slices.Clone(r)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func (r Rule) program() string { return r[0] }
func (r Rule) globs() []string { return r[1:] }

func (r Rules) check() error {
	for _, rule := range slices.Concat(r.Allow, r.Deny, r.Ask) {
		if len(rule) == 0 || rule.program() == "" || strings.ContainsAny(rule.program(), "*?") {
			return fmt.Errorf("the exec rule %q must begin with a program's name or path; only arguments take globs", rule)
		}
	}
	return nil
}

// covers reports whether the rule's globs account for all of args.
func (r Rule) covers(args []string) bool {
	return len(r.globs()) == 0 || matchWild(r.globs(), args, "*", matchWord)
}

// begins reports whether the rule's globs account for the start of args.
func (r Rule) begins(args []string) bool {
	return matchWild(append(slices.Clip(r.globs()), "*"), args, "*", matchWord)
}

func matchWord(glob, word string) bool {
	return matchWild([]rune(glob), []rune(word), '*', func(g, c rune) bool { return g == '?' || g == c })
}

// matchWild matches items against a pattern in which star stands for any run
// of them. Only the latest star is ever retried, so hostile input costs no
// more than the product of the lengths.
func matchWild[T comparable](pattern, items []T, star T, match func(T, T) bool) bool {
	p, i, starP, starI := 0, 0, -1, 0
	for i < len(items) {
		switch {
		case p < len(pattern) && pattern[p] == star:
			starP, starI = p, i
			p++
		case p < len(pattern) && match(pattern[p], items[i]):
			p++
			i++
		case starP >= 0:
			starI++
			p, i = starP+1, starI
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == star {
		p++
	}
	return p == len(pattern)
}
