package coverage

import (
	"fmt"
	"iter"
	"strings"
)

// Count says how many lines stand for the change to one file, and how many of
// them were sent. diff is the file's part of a diff in git's format.
//
// Those lines are the added ones, blank lines aside. Where none is added they
// are the removed ones, with their sign. For a file that is deleted, or only
// renamed or given a new mode, the first line of the header says it all.
func (s *Sent) Count(path, diff string) (shown, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := hashPath(s.seed, path)
	count := func(line string) {
		hash, ok := s.hash(line)
		if !ok {
			return
		}
		if s.hashes.has(hash) || s.hashes.has(hash^file) {
			shown++
		}
		total++
	}
	for line := range hunkLines(diff, '+') {
		count(line[1:])
	}
	if header, _, _ := strings.Cut(diff, "\n@@"); total == 0 && !strings.Contains(header, "\ndeleted file mode ") {
		for line := range hunkLines(diff, '-') {
			count(line)
		}
	}
	if total == 0 {
		first, _, _ := strings.Cut(diff, "\n")
		count(first)
	}
	return shown, total
}

// hunkLines yields the lines of diff's hunks that have a sign.
func hunkLines(diff string, sign byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		inHunk := false
		for line := range strings.Lines(diff) {
			inHunk = inHunk && line[0] != 'd' || line[0] == '@' // a file that changes its type has two headers
			if inHunk && line[0] == sign && !yield(line) {
				return
			}
		}
	}
}

// Result is how much of a change a model was shown.
type Result struct {
	Shown, Changed int      // files
	Unread         []string // the paths of those that were not shown in full
}

func (r *Result) String() string {
	return fmt.Sprintf("the model was shown %d of %d changed files", r.Shown, r.Changed)
}
