package testkit

import (
	"strings"
	"unicode"
)

// WorkflowCommands returns the lines of log in which the Actions runner would
// look for a command. Like the runner, it ends a line at a lone CR too, trims
// any Unicode space, and passes over characters that have no weight in a
// comparison by culture.
func WorkflowCommands(log string) []string {
	var commands []string
	for _, line := range strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' }) {
		weighty := strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.IsSpace(r) {
				return -1
			}
			return r
		}, line)
		if strings.HasPrefix(strings.TrimSpace(weighty), "::") || strings.Contains(weighty, "##[") {
			commands = append(commands, line)
		}
	}
	return commands
}
