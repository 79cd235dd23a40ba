// Package coverage measures which changed files a model was shown.
//
// It keeps a hash of each line that was sent, and looks the change's lines up
// among those once the run is over. So a request costs time in proportion to
// its own size, whatever the size of the change.
package coverage

import (
	"encoding/json"
	"hash/maphash"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxQuoting is how often a text may have been quoted as JSON on its way.
const maxQuoting = 2

// Sent is the set of lines that went to a model. It is safe for concurrent use.
type Sent struct {
	mu     sync.Mutex
	seed   maphash.Seed // random, so that no line can be made to pass for another
	hashes hashSet
	buffer []byte
}

// New returns an empty set.
func New() *Sent { return &Sent{seed: maphash.MakeSeed()} }

// Add takes one text of a request.
func (s *Sent) Add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addText(text, 0)
}

func (s *Sent) addText(text string, quoting int) {
	var diff diffReader
	for line := range strings.Lines(text) {
		bare := withoutLineNumber(line)
		s.addLine(line, diff.file)
		if len(bare) < len(line) {
			s.addLine(bare, diff.file)
		}
		if inner := withoutLabel(line); len(inner) < len(line) {
			s.addLine(inner, diff.file)
			if bare := withoutLineNumber(inner); len(bare) < len(inner) {
				s.addLine(bare, diff.file)
			}
		}
		if quoting < maxQuoting && strings.Contains(line, `\n`) {
			s.addQuoted(line, quoting+1)
		}
		diff.read(bare, s.seed)
	}
}

// addLine notes a line as it is, and without the sign that a diff would give
// it. Under a diff's header it counts for that file alone, so that one of a
// thousand like files does not pass for all.
func (s *Sent) addLine(line string, file uint64) {
	s.note(line, 0)
	if added, ok := strings.CutPrefix(line, "+"); ok {
		s.note(added, file)
	}
}

func (s *Sent) note(line string, file uint64) {
	if hash, ok := s.hash(line); ok {
		s.hashes.add(hash ^ file)
	}
}

// hash leaves out what tools change as they show a line: white space, control
// characters, and bytes that are not UTF-8. It reports whether anything is left.
func (s *Sent) hash(line string) (uint64, bool) {
	if cap(s.buffer) < len(line) {
		s.buffer = make([]byte, 2*len(line))
	}
	kept, n := s.buffer[:len(line)], 0
	for i := 0; i < len(line); i++ {
		if c := line[i]; c >= utf8.RuneSelf {
			r, size := utf8.DecodeRuneInString(line[i:])
			if r != utf8.RuneError && r != '\ufeff' && r != '␀' {
				n += copy(kept[n:], line[i:i+size])
			}
			i += size - 1
		} else if kept[n] = c; c > ' ' {
			n++
		}
	}
	return maphash.Bytes(s.seed, kept[:n]), n > 0
}

// hashPath is never a line's hash, which it would cancel: a line has no spaces left.
func hashPath(seed maphash.Seed, path string) uint64 { return maphash.String(seed, " "+path) }

// diffReader follows the diffs in a text.
type diffReader struct {
	file     uint64 // the hash of the path that the next line belongs to, or 0
	inHeader bool
}

func (d *diffReader) read(line string, seed maphash.Seed) {
	if name, ok := strings.CutPrefix(line, "+++ "); ok && d.inHeader {
		name = strings.TrimRight(name, "\t\r\n")
		if plain, err := strconv.Unquote(name); err == nil {
			name = plain
		}
		if path, ok := strings.CutPrefix(name, "b/"); ok {
			d.file = hashPath(seed, path)
		}
	} else if line == "" || !strings.ContainsAny(line[:1], "+- @\\\r\n") || strings.Contains(line, " truncated") {
		d.file = 0 // where an agent has cut something out, the next header may have gone too
	}
	d.inHeader = d.file == 0 && strings.HasPrefix(line, "--- ")
}

// addQuoted reads the JSON strings in a line: some tools answer in JSON.
func (s *Sent) addQuoted(line string, quoting int) {
	start := -1
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '\\':
			i++
		case line[i] == '"' && start < 0:
			start = i
		case line[i] == '"':
			var text string
			if quoted := line[start : i+1]; strings.Contains(quoted, `\n`) && json.Unmarshal([]byte(quoted), &text) == nil {
				s.addText(text, quoting)
			}
			start = -1
		}
	}
}

// withoutLineNumber takes off what cat -n, nl, grep -n and the agents' own
// tools put before a line.
func withoutLineNumber(line string) string {
	if rest, ok := cutNumber(strings.TrimPrefix(strings.TrimLeft(line, " "), "L")); ok {
		for _, separator := range []string{"\t", "→", ": ", ":", "-", " | ", "| ", "|", " │ ", " "} {
			if bare, ok := strings.CutPrefix(rest, separator); ok {
				return bare
			}
		}
	}
	if path, rest, _ := strings.Cut(line, ":"); !strings.Contains(path, " ") {
		if rest, ok := cutNumber(rest); ok && strings.HasPrefix(rest, ":") {
			return rest[1:]
		}
	}
	return line
}

func cutNumber(text string) (rest string, ok bool) {
	rest = strings.TrimLeft(text, "0123456789")
	return rest, len(rest) < len(text)
}

// withoutLabel frees a text's first line from the "Output: " or the <tag> that
// a prompt puts before it, and its last from a </tag>.
func withoutLabel(line string) string {
	end := ": "
	if strings.HasPrefix(line, "<") {
		end = ">"
	}
	if _, rest, ok := strings.Cut(line, end); ok {
		line = rest
	}
	if strings.HasSuffix(strings.TrimSpace(line), ">") {
		if i := strings.LastIndex(line, "</"); i >= 0 {
			return line[:i]
		}
	}
	return line
}
