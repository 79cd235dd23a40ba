package review

import (
	"strings"
	"testing"
)

func TestFindingsLeaveTheText(t *testing.T) {
	const list = `[{"path":"a","line":1,"body":"Use:\n` + "```go" + `\nx\n` + "```" + `"}]` + "\n"
	for _, c := range []struct{ answer, text, findings string }{
		{"Bad.\n\n~~~findings\n" + list + "~~~", "Bad.", list},
		{"Bad.\n~~~JSON\n" + list + "~~~\nSee:\n~~~go\nx\n~~~", "Bad.\nSee:\n~~~go\nx\n~~~", list},
		{"Fine.\n~~~findings\n[]\n~~~", "Fine.", "[]\n"},
		{"It returns\n~~~json\n[{\"id\":1}]\n~~~", "It returns\n~~~json\n[{\"id\":1}]\n~~~", ""},
		{"Bad.\n~~~findings\n[{oops\n~~~", "Bad.\n~~~findings\n[{oops\n~~~", "[{oops\n"},
	} {
		fences := strings.NewReplacer("~~~", "```")
		if got := SplitAnswer(fences.Replace(c.answer)); got != (Answer{fences.Replace(c.text), c.findings}) {
			t.Errorf("%q: %q", c.answer, got)
		}
	}
}
