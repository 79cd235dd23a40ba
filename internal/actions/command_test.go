package actions

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

type closingBuffer struct{ bytes.Buffer }

func (*closingBuffer) Close() error { return nil }

func filterMasks(text string, piece int) (rest string, values []string) {
	var out closingBuffer
	filter := MaskFilter(&out, func(value string, whole bool) {
		if !whole {
			value = "too long"
		}
		values = append(values, value)
	})
	for part := range slices.Chunk([]byte(text), piece) {
		_, _ = filter.Write(part)
	}
	_ = filter.Close()
	return out.String(), values
}

func TestMaskFilter(t *testing.T) {
	text := "a\n::add-mask::one\r\n \t::Add-Mask::two%0A%250A\n50%\r##[add-mask]three\nsay ::add-mask::no\n::other::\n" +
		"::add-mask::" + strings.Repeat("x", maxCommand) + "\nb\n::add-mask::last"
	for _, piece := range []int{1, 2, 7, len(text)} {
		rest, values := filterMasks(text, piece)
		if want := []string{"one", "two\n%0A", "three", "too long", "last"}; rest != "a\n50%\rsay ::add-mask::no\n::other::\nb\n" || !slices.Equal(values, want) {
			t.Errorf("in pieces of %d: %q and %q", piece, rest, values)
		}
	}
}

func FuzzStepCommands(f *testing.F) {
	f.Add("::group::a\n::error file=a%0A::x,line=1::b%0D::stop-commands::c\r##[warning]##[x]\n::add-mask::v\r\n:", uint8(3))
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		whole, _ := filterMasks(text, len(text)+1)
		if cut, _ := filterMasks(text, int(piece)+1); cut != whole {
			t.Fatalf("%q in pieces, %q at once", cut, whole)
		}
		var out bytes.Buffer
		r := redact.New()
		clean := func(s string) redact.Text { return r.Sprintf("%s", s) }
		stream, _ := NewLog(&out, &out, true).StepStreams("/w", clean)
		for part := range slices.Chunk([]byte(text), int(piece)+1) {
			_ = stream.Show(clean(string(part)))
		}
		_ = stream.Close()
		for _, line := range testkit.WorkflowCommands(out.String()) {
			c, ok := parseCommand(line)
			if !ok || !strings.HasPrefix(line, "::") || strings.Contains(line, "##[") || !slices.Contains([]string{"group", "endgroup", "error", "warning", "notice"}, c.name) {
				t.Fatalf("the runner would obey %q", line)
			}
		}
	})
}
