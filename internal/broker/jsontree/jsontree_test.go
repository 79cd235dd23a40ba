package jsontree

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// FuzzParse holds the tree to the standard library's reading of the same text.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,{"b":"c"}],"a":{}}`, " [ \"\\\\\" ,\t\"\\\"]\" ]\r\n", `{"\u0061:,":"\ud83d\ude00\ud83d"}`, `"\b\f\n\r\t\/\ud83d\u0041\ude00\u0000"`, `7`, `""`, `[[],[[]]]`, `{"a":`, "\"\xff\"",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := Parse(text)
		if err != nil {
			if json.Valid([]byte(text)) && len(text) < maxDepth {
				t.Fatalf("%q is valid, but: %v", text, err)
			}
			return
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(text)); err != nil || root.Encode() != compact.String() {
			t.Fatalf("%q is encoded as %q, want %q, %v", text, root.Encode(), compact.String(), err)
		}
		var want []string
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if s, ok := token.(string); ok {
				want = append(want, s)
			}
		}
		if got := stringsOf(root); !slices.Equal(got, want) {
			t.Fatalf("%q holds the strings %q, want %q", text, got, want)
		}
	})
}

// stringsOf lists keys and strings in order, with bytes that are not UTF-8 replaced.
func stringsOf(n *Node) (all []string) {
	if n.RawKey != "" {
		all = append(all, string([]rune(n.Name())))
	}
	if n.IsString() {
		all = append(all, string([]rune(n.Str())))
	}
	for _, item := range n.Items {
		all = append(all, stringsOf(item)...)
	}
	return all
}

func TestLimits(t *testing.T) {
	for _, text := range []string{strings.Repeat("[", maxDepth+2) + strings.Repeat("]", maxDepth+2), "[" + strings.Repeat("0,", maxValues) + "0]"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%.20s… is taken", text)
		}
	}
}

func TestGetTakesEverySpellingOfAKey(t *testing.T) {
	for _, key := range []string{"file_uri", "fileUri", "FILEURI", `\u0066ileuri`} {
		if root, _ := Parse(`{"a":{"` + key + `":"x"}}`); root.Get("a", "fileUri").Str() != "x" || root.Get("b", "c").IsSet() {
			t.Errorf("%s is not found", key)
		}
	}
}
