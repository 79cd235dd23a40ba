package textfile

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable escapes what a terminal would act on or hide: control characters,
// bidirectional overrides and invalid bytes. Line feeds stay.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		if char := s[:n]; r == '\n' || strconv.IsGraphic(r) && (r != utf8.RuneError || n > 1) {
			out.WriteString(char)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		s = s[n:]
	}
	return out.String()
}

// Words joins a command's arguments on one line, quoting each one whose limits
// or characters would not be plain to see.
func Words(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = strconv.Quote(arg); arg != "" && words[i][1:len(words[i])-1] == arg && !strings.ContainsAny(arg, " '") {
			words[i] = arg
		}
	}
	return strings.Join(words, " ")
}
