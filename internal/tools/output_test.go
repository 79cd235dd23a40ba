package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// Half a secret would pass the redactor on its way into the record.
func TestLongOutputKeepsBothEndsAndIsCutBetweenWords(t *testing.T) {
	word := testkit.Secret()
	var output excerpt
	fmt.Fprintln(&output, "the cause")
	for range 5000 {
		fmt.Fprint(&output, word, " ")
	}
	fmt.Fprint(&output, "the verdict")
	for _, text := range []string{output.String(), shorten(strings.Repeat(word+" ", 100), maxMatchLine)} {
		testkit.Contains(t, text, "bytes left out]")
		testkit.Lacks(t, strings.ReplaceAll(text, word, ""), word[:4], word[len(word)-4:])
	}
	if text := output.String(); len(text) > maxOutput+100 || !strings.HasPrefix(text, "the cause") || !strings.HasSuffix(text, "the verdict") {
		t.Errorf("%d bytes, from %.20q", len(text), text)
	}
}

func TestFilesAreTextAsPeopleSaveThem(t *testing.T) {
	for saved, want := range map[string]string{"\ufeffa\n": "a\n", "\xff\xfea\x00\n\x00": "a\n", "\xfe\xff\x00a": "a", "\x7fELF\x00": ""} {
		if got, ok := asText([]byte(saved)); got != want || ok != (want != "") {
			t.Errorf("asText(%q) = %q, %v", saved, got, ok)
		}
	}
}
