package gate

import "slices"

func (r boundRule) program() string { return r.Rule[0] }
func (r boundRule) globs() []string { return r.Rule[1:] }

// covers reports whether the rule's globs account for all of args.
func (r boundRule) covers(args []string) bool {
	return len(r.globs()) == 0 || matchWild(r.globs(), args, "*", matchWord)
}

// begins reports whether the rule's globs account for the start of args.
func (r boundRule) begins(args []string) bool {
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
