package markdown

import "strings"

// The parser takes quadratic time on some input. These bounds keep it to about
// a second, and are far above what a written review reaches.
const (
	maxNesting    = 12 // of quotes and lists in the output
	maxIndent     = 200
	maxTableCells = 100_000
	maxMarkupWork = 1 << 29
)

// tooIntricate reports whether source should be shown as code, unparsed. It
// only estimates cost; safety does not rest on it.
func tooIntricate(source string) bool {
	var work, cells int64
	var marks, columns int64 // in the lines since the last blank one
	for line := range strings.Lines(source) {
		if strings.Trim(line, " \t\n") == "" {
			marks, columns = 0, 0
			continue
		}
		content := strings.TrimLeft(line, " \t>-+*.)0123456789")
		if indent := line[:len(line)-len(content)]; strings.Count(indent, " ")+4*strings.Count(indent, "\t")+strings.Count(indent, ">") > maxIndent {
			return true
		}
		for _, c := range []byte(line) {
			if strings.IndexByte("[]*_~<`", c) >= 0 {
				marks++
			}
		}
		work += marks * int64(len(line))
		if strings.Trim(line, " \t\n>|:-") == "" {
			columns = max(columns, int64(strings.Count(line, "|")))
		}
		cells += columns
	}
	return work > maxMarkupWork || cells > maxTableCells
}
