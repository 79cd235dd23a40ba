package session

import (
	"slices"
	"strings"
	"testing"
)

const twoHunks = `diff --git a/a b/a
--- a/a
+++ b/a
@@ -1,2 +1,3 @@
 one
-two
+2
+2.5
@@ -10 +11 @@ func f(a +1)
-ten
\ No newline at end of file
+10
`

func TestPositionsCountFromTheFirstHunk(t *testing.T) {
	if got, want := diffLines(twoHunks), []int{1, -2, 2, 3, 0, -10, 0, 11}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzDiffLines(f *testing.F) {
	f.Add(twoHunks)
	f.Fuzz(func(t *testing.T, part string) {
		if n := len(diffLines(part)); n > strings.Count(part, "\n") {
			t.Errorf("%d positions in %q", n, part)
		}
	})
}
