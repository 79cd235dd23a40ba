package session

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/checkout"
)

// positions turns GitHub's older way to place a comment, a count of the lines
// of a file's diff, into a line of the tree. Danger still uses it.
func (s *session) positions(ctx context.Context) func(path string, position int) (line int, side string) {
	change := s.subject.Change
	index := sync.OnceValue(func() map[string]func() []int {
		files := map[string]func() []int{}
		for _, f := range change.Files {
			files[f.Path] = sync.OnceValue(func() []int {
				part, _ := change.Part(f) // without it, the comment is on the whole file
				return diffLines(part)
			})
		}
		return files
	})
	return func(path string, position int) (int, string) {
		if change == nil || index()[path] == nil {
			return 0, ""
		}
		switch lines := index()[path](); {
		case position < 1 || position > len(lines) || lines[position-1] == 0:
			return 0, ""
		case lines[position-1] < 0:
			return -lines[position-1], "LEFT"
		default:
			return treeLine(ctx, s.subject.Checkout, path, lines[position-1]), "RIGHT"
		}
	}
}

// diffLines returns, for each line after a diff's first hunk header, its number
// in the new file, or minus its number in the old one, or 0 if it is in neither.
func diffLines(part string) (lines []int) {
	var before, after int
	inHunk := false
	for text := range strings.Lines(part) {
		number := 0
		switch text[0] {
		case '@':
			_, added, _ := strings.Cut(text, " +")
			_, _ = fmt.Sscanf(text, "@@ -%d", &before)
			_, _ = fmt.Sscanf(added, "%d", &after)
		case '-':
			number, before = -before, before+1
		case '+':
			number, after = after, after+1
		case ' ':
			number, before, after = after, before+1, after+1
		}
		if inHunk {
			lines = append(lines, number)
		}
		inHunk = inHunk || text[0] == '@'
	}
	return lines
}

// treeLine is the inverse of HeadLine, through which all findings pass later.
// It is 0 if the line is not found, as when a merge has changed it.
func treeLine(ctx context.Context, c *checkout.Checkout, path string, headLine int) int {
	const maxSteps = 1000
	line := headLine
	for range maxSteps {
		switch got, ok, err := c.HeadLine(ctx, path, line); {
		case err != nil:
			return 0
		case !ok: // the base added it
			line++
		case got == headLine:
			return line
		default:
			line = max(1, line+headLine-got)
		}
	}
	return 0
}
