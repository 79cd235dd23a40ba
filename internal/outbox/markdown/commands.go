package markdown

import (
	"regexp"
	"strings"
	"sync"
)

// command matches a line that a bot may take for an order. Bots read a
// comment's source, so neither code nor indentation hides a line from them.
var command = sync.OnceValue(func() *regexp.Regexp {
	const space, end = `[\t\pZ\p{Cf}]`, `[\t\pZ\p{Cf}.!]*$`
	return regexp.MustCompile(`(?im)^` + space + `*(?:` + strings.Join([]string{
		`/` + space + `*(?:lgtm|approve|merge)`,
		`/[a-z][^\s/]*(?:\s|$)`,                 // Prow and most others; not a path
		`![a-z][\w-]*(?:\s|$)`,                  // !merge
		`\.(?:deploy|noop|lock|unlock)(?:\s|$)`, // branch-deploy
		`@[\w-]+(?:\[bot\])?[:,]?` + space + `+\S`,
		`(?:bors|homu|atlantis|digger|terrateam|jenkins|bugbot|pre-commit\.ci)[:,]?` + space + `+\S`,
		`r(?:[+?-](?:\s|$)|=@?[\w-]+` + end + `)`,
		`(?:lgtm|:shipit:|:\+1:|recheck|reverify|ok to test|(?:re)?test this please|add to whitelist|cursor review)` + end,
	}, "|") + `)`)
})

// HasCommand reports whether a line of source begins with a bot's command.
func HasCommand(source string) bool { return command().MatchString(source) }

// quoteCommands makes a quotation of a block with a bot's command in it. Each
// line then begins with ">", and the block reads as before.
func (w *writer) quoteCommands(block string) string {
	if w.quotes > 0 || !HasCommand(block) {
		return block
	}
	return w.indent(block, "> ", "> ")
}
