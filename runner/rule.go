package runner

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Rules decide which programs may start; each is a text for [CheckRule]. Deny
// beats Ask, which beats Allow. With no Allow rule all else is allowed.
//
// An Allow rule means the very file that its name gave when the command
// started, and its globs must cover all arguments. The command itself needs
// none. Deny and Ask rules also match any program of that name, and arguments
// may follow their globs. Deny is advice, since a program can be copied, and
// an allowed interpreter runs anything.
type Rules struct {
	Allow, Deny, Ask []string
}

// CheckRule reports whether text is a rule: a program's name or path, then
// optional globs for its arguments, as in "git push *". With no globs, any
// arguments match. A lone * stands for any number of arguments; within a word,
// * stands for any text and ? for one character. Quotes keep spaces in a word.
func CheckRule(text string) error {
	_, err := parseRule(text)
	return err
}

func (r Rules) check() error {
	for _, texts := range [][]string{r.Allow, r.Deny, r.Ask} {
		for _, text := range texts {
			if err := CheckRule(text); err != nil {
				return err
			}
		}
	}
	return nil
}

type rule struct {
	text    string
	program string
	globs   []string
}

func parseRule(text string) (rule, error) {
	words, err := splitWords(text)
	switch {
	case err != nil:
		return rule{}, fmt.Errorf("exec rule %q: %w", text, err)
	case len(words) == 0 || words[0] == "":
		return rule{}, fmt.Errorf("exec rule %q names no program; write it like \"git push *\"", text)
	case strings.ContainsAny(words[0], "*?"):
		return rule{}, fmt.Errorf("exec rule %q: only arguments take globs; give the program's name or path", text)
	}
	return rule{text: strings.TrimSpace(text), program: words[0], globs: words[1:]}, nil
}

func splitWords(text string) ([]string, error) {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  rune
	)
	for _, c := range text + " " {
		switch {
		case c == quote && quote != 0:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		case !unicode.IsSpace(c):
			word.WriteRune(c)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return words, nil
}

// covers reports whether the rule's globs account for all of args.
func (r rule) covers(args []string) bool {
	return len(r.globs) == 0 || matchWild(r.globs, args, "*", matchWord)
}

// begins reports whether the rule's globs account for the start of args.
func (r rule) begins(args []string) bool {
	return matchWild(append(r.globs[:len(r.globs):len(r.globs)], "*"), args, "*", matchWord)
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
