package tools

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/fumehood/fumehood/internal/textfile"
)

// maxOutput is about the most that one call returns. Agents cut longer results
// themselves, without saying how to get the rest.
const maxOutput = 32 << 10

// asText returns a file's content unless it is binary. Lines end at LF alone,
// as git counts them.
func asText(data []byte) (string, bool) {
	if bytes.IndexByte(data, 0) < 0 {
		return strings.TrimPrefix(string(data), "\ufeff"), true
	}
	if !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return "", false
	}
	decoded, err := textfile.Decode(data)
	return string(decoded), err == nil
}

// page returns the lines from first to last, as many as fit.
func page(text string, first, last int, numbered bool) (string, error) {
	var out strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; number < first {
			continue
		} else if number > last {
			break
		}
		if out.Len() > 0 && out.Len()+len(line) > maxOutput {
			fmt.Fprintf(&out, "[cut here; call again with start_line %d]\n", number)
			break
		}
		if numbered {
			out.WriteString(strconv.Itoa(number) + "\t")
		}
		out.WriteString(shorten(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), maxOutput) + "\n")
	}
	if first > max(number, 1) {
		return "", fmt.Errorf("start_line is past the end: there are %d lines", number)
	}
	return cmp.Or(out.String(), "[empty]"), nil
}

// isSeparator marks where output may be cut. A cut inside a word could halve a
// secret, which the redactor would then not recognise in the audit record.
func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',;()<>`, r) }

func dropLastWord(s string) string {
	return strings.TrimRightFunc(s, func(r rune) bool { return !isSeparator(r) })
}

func dropFirstWord(s string) string {
	return strings.TrimLeftFunc(s, func(r rune) bool { return !isSeparator(r) })
}

func shorten(line string, limit int) string {
	if len(line) <= limit {
		return line
	}
	kept := dropLastWord(line[:limit])
	return fmt.Sprintf("%s[%d bytes left out]", kept, len(line)-len(kept))
}

// printable quotes a file name that could pass for more than one line of output.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// excerpt keeps the start and the end of a program's output, in bounded memory:
// compilers put the cause first, and test runners the verdict last.
type excerpt struct {
	mu         sync.Mutex // it takes both streams
	head, tail []byte
	total      int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	const half = maxOutput / 2
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total += int64(len(p))
	room := min(len(p), half-len(e.head))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[room:]...)
	e.tail = e.tail[max(0, len(e.tail)-half):]
	return len(p), nil
}

func (e *excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	head, tail := string(e.head), string(e.tail)
	if e.total == int64(len(head)+len(tail)) {
		return head + tail
	}
	head, tail = dropLastWord(head), dropFirstWord(tail)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, e.total-int64(len(head)+len(tail)), tail)
}
