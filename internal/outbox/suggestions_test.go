package outbox

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/inspect"
)

func patchOf(before, after string) []byte {
	patch, _ := checkout.Patch([]checkout.FileChange{{Path: "a b", Old: &checkout.File{Content: []byte(before)}, New: &checkout.File{Content: []byte(after)}}})
	return patch
}

func everywhere(string, int, int) bool { return true }

func TestCommittingTheSuggestionsAppliesThePatch(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		var before, after []string
		for i := range 1 + rng.IntN(12) {
			line := strings.Repeat("x", i+1) + "\n"
			before = append(before, line)
			after = append(after, [][]string{{line}, {line}, {line}, nil, {"\t" + line}, {"```\n", line}, {line, "\n"}}[rng.IntN(7)]...)
		}
		r, err := checker(Auto).Check(t.Context(), Source{Patch: patchOf(strings.Join(before, ""), strings.Join(after, "")), OnDiff: everywhere})
		if err != nil {
			t.Fatal(err)
		}
		got, end := slices.Clone(before), len(before)
		for _, f := range slices.Backward(r.Findings()) {
			_, block, _ := strings.Cut(f.Body.String(), "suggestion\n")
			first := f.Line
			if f.StartLine != 0 {
				first = f.StartLine
			}
			if f.Line > end {
				t.Fatalf("suggestions overlap: %v", r.Findings())
			}
			got, end = slices.Replace(got, first-1, f.Line, strings.TrimRight(block, "`")), first-1
		}
		if strings.Join(got, "") != strings.Join(after, "") {
			t.Fatalf("%q became %q, want %q, by %v", before, got, after, r.Findings())
		}
	}
}

func TestWhatCannotBeSuggestedIsMentioned(t *testing.T) {
	for _, after := range []string{strings.Repeat("long\n", 16), "\x1b[0m\n", "caf\xe9\n", strings.Repeat("wide ", 500)} {
		r, err := checker(Auto).Check(t.Context(), Source{Answer: "Text.", Patch: patchOf("one\n", after), OnDiff: everywhere})
		if err != nil || len(r.Findings()) > 0 {
			t.Fatalf("%q: %+v, %v", after, r, err)
		}
		testkit.Contains(t, r.Text().String(), "not suggested here: `a b`.")
	}
}

func FuzzEdits(f *testing.F) {
	f.Add(patchOf("a\nb\nc\n", "z\na\nc\nd"))
	f.Fuzz(func(t *testing.T, patch []byte) {
		for _, e := range readEdits(inspect.Bulk{Data: patch}) {
			if e.First > 0 && (e.Last < e.First || len(e.Text) > maxSuggestionBytes) {
				t.Errorf("%q gave %+v", patch, e)
			}
		}
	})
}
