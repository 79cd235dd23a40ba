package actions

import (
	"bytes"
	"strings"
)

// command is a workflow command that a sandbox printed.
type command struct {
	name       string            // in lower case
	properties map[string]string // by their names in lower case
	data       string
}

// parseCommand reads "::name key=value,key=value::data", and the older
// "##[name key=value;key=value]data" where that begins the line.
func parseCommand(line string) (c command, ok bool) {
	line = strings.TrimRight(strings.TrimLeft(line, " \t"), "\r\n")
	open, shut, between, inData, inProperty := "::", "::", ",", "%0D%0A%25", "%0D%0A%25%3A%2C"
	if strings.HasPrefix(line, "##[") {
		open, shut, between, inData, inProperty = "##[", "]", ";", "%0D%0A%25%3B%5D", "%0D%0A%25%3B%5D"
	}
	rest, opened := strings.CutPrefix(line, open)
	head, data, closed := strings.Cut(rest, shut)
	if !opened || !closed {
		return c, false
	}
	name, list, _ := strings.Cut(head, " ")
	c = command{name: strings.ToLower(name), properties: map[string]string{}, data: unescape(data, inData)}
	for property := range strings.SplitSeq(list, between) {
		if key, value, ok := strings.Cut(property, "="); ok {
			c.properties[strings.ToLower(strings.TrimSpace(key))] = unescape(value, inProperty)
		}
	}
	return c, true
}

// unescape undoes those percent escapes that are in the list.
func unescape(s, list string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	var pairs []string
	for escape, char := range map[string]string{"%0D": "\r", "%0A": "\n", "%25": "%", "%3A": ":", "%2C": ",", "%3B": ";", "%5D": "]"} {
		if strings.Contains(list, escape) {
			pairs = append(pairs, escape, char)
		}
	}
	return strings.NewReplacer(pairs...).Replace(s)
}

// maxCommand is the longest line that is read as a whole command.
const maxCommand = 64 << 10

// commandSplitter takes commands out of a stream, however that is cut up. Like
// the runner, it ends a line at a lone carriage return too.
type commandSplitter struct {
	// take reports whether it has dealt with a command, whose line is then
	// dropped. If the line is too long, take gets only its start.
	take func(c command, whole bool) bool

	text    []byte // what is not a command, for the caller to empty
	held    []byte // the start of a line that may be one
	settled bool   // the rest of this line is text, unless dropped is set
	dropped bool
	afterCR bool // the last line was dropped, and a line feed may belong to it
}

func (s *commandSplitter) write(p []byte) {
	for line := range bytes.Lines(p) {
		for len(line) > 0 {
			end := bytes.IndexByte(line, '\r') + 1
			if end == 0 {
				end = len(line)
			}
			s.add(line[:end])
			line = line[end:]
		}
	}
}

// add takes a line, or a part of one.
func (s *commandSplitter) add(part []byte) {
	last := part[len(part)-1]
	ends := last == '\n' || last == '\r'
	switch {
	case s.afterCR && string(part) == "\n", s.dropped:
	case s.settled || len(s.held) == 0 && !mayBeCommand(part):
		s.text, s.settled = append(s.text, part...), true
	default:
		if s.held = append(s.held, part...); ends || len(s.held) > maxCommand {
			s.settle()
		}
	}
	if s.afterCR = s.dropped && last == '\r'; ends {
		s.settled, s.dropped = false, false
	}
}

// settle decides on the line that is held. Call it at the stream's end too.
func (s *commandSplitter) settle() {
	c, ok := parseCommand(string(s.held[:min(len(s.held), maxCommand)]))
	if s.dropped = ok && s.take(c, len(s.held) <= maxCommand); !s.dropped {
		s.text = append(s.text, s.held...)
	}
	s.held, s.settled = s.held[:0], true
}

// mayBeCommand reports whether a line that starts so may turn out to be one.
func mayBeCommand(start []byte) bool {
	start = bytes.TrimLeft(start, " \t")
	return len(start) == 0 || start[0] == ':' || start[0] == '#'
}
