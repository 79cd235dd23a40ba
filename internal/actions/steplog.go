package actions

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/fumehood/fumehood/redact"
)

// StepStream is one of a wrapped step's streams on its way to the log. It writes
// the step's groups and annotations anew, and defuses all other commands.
type StepStream struct {
	log       *Log
	to        *stream
	workspace string
	redact    func(string) redact.Text
	lines     commandSplitter
	err       error
}

// StepStreams returns the ways to stdout and stderr for a step that sees the
// checkout at workspace. Text that was unescaped is given to redact again.
func (l *Log) StepStreams(workspace string, redact func(string) redact.Text) (stdout, stderr *StepStream) {
	open := func(to *stream) *StepStream {
		s := &StepStream{log: l, to: to, workspace: workspace, redact: redact}
		s.lines.take = s.rewrite
		return s
	}
	return open(&l.out), open(&l.err)
}

// Show writes the next piece of the stream.
func (s *StepStream) Show(text redact.Text) error {
	if !s.log.runner {
		return s.to.write(text.String())
	}
	s.lines.write([]byte(text.String()))
	s.flush()
	return s.err
}

// Close ends a group that the step left open, which would fold away what follows.
func (s *StepStream) Close() error {
	s.lines.settle()
	if s.flush(); s.log.group.CompareAndSwap(s.to, nil) {
		s.command(endGroup)
	}
	return s.err
}

const endGroup = "::endgroup::"

func (s *StepStream) flush() {
	s.err = cmp.Or(s.err, s.to.write(defuse(string(s.lines.text))))
	s.lines.text = s.lines.text[:0]
}

func (s *StepStream) command(line string) {
	if s.flush(); s.to.midLine.Load() {
		line = "\n" + line
	}
	s.err = cmp.Or(s.err, s.to.write(line+"\n"))
}

func (s *StepStream) rewrite(c command, whole bool) bool {
	switch {
	case !whole:
		return false
	case c.name == "group":
		s.command("::group::" + s.data(c.data))
		s.log.group.Store(s.to)
	case c.name == "endgroup":
		s.log.group.CompareAndSwap(s.to, nil) // the other stream's may be read later than this
		s.command(endGroup)
	case c.name == string(Error), c.name == string(Warning), c.name == string(Notice):
		s.command("::" + strings.TrimSpace(c.name+" "+s.properties(c.properties)) + "::" + s.data(c.data))
	default:
		return false
	}
	return true
}

func (s *StepStream) data(text string) string {
	return escapeData(strings.TrimSuffix(defuse(s.redact(text).String()+"\n"), "\n"))
}

// properties writes those of an annotation that GitHub knows, and that are well formed.
func (s *StepStream) properties(given map[string]string) string {
	var kept []string
	text := func(name, value string) {
		if value != "" {
			kept = append(kept, name+"="+strings.NewReplacer(":", "%3A", ",", "%2C").Replace(s.data(value)))
		}
	}
	if !passesForOurs(given["title"]) {
		text("title", given["title"])
	}
	text("file", strings.TrimPrefix(given["file"], s.workspace+"/"))
	for _, name := range []string{"line", "endLine", "col", "endColumn"} {
		if n, err := strconv.ParseUint(strings.TrimSpace(given[strings.ToLower(name)]), 10, 31); err == nil {
			kept = append(kept, fmt.Sprintf("%s=%d", name, n))
		}
	}
	return strings.Join(kept, ",")
}

// passesForOurs reports whether a title reads like that of Fumehood's own annotations.
func passesForOurs(title string) bool {
	letters := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.HasPrefix(strings.Join(letters, ""), "fumehood")
}
