package coverage

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const code = "func total(a, b int) int {\n\treturn a + b // \"sum\": <both>\n\n}\n-1\n+1\n12 monkeys\n"

func each(text, format string) string {
	var out strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		n++
		fmt.Fprintf(&out, format, n, line)
	}
	return out.String()
}

func adding(path, text string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n", path) + each(text, "+%[2]s")
}

func quoted(text string) string {
	data, _ := json.Marshal(map[string]string{"output": text})
	return string(data)
}

func counted(path, diff string, texts ...string) string {
	sent := New()
	for _, text := range texts {
		sent.Add(text)
	}
	shown, total := sent.Count(path, diff)
	return fmt.Sprint(shown, "/", total)
}

func TestEveryWayOfShowingALineCounts(t *testing.T) {
	diff := adding("a.go", code)
	texts := []string{
		code, diff, strings.ReplaceAll(code, "\n", "\r\n"), strings.ReplaceAll(code, "\t", "    "), "\ufeff" + code, each(code, " %[2]s"), each(code, "+%[2]s"),
		"Output: " + code, "Output: " + diff, `<file name="a.go">` + strings.TrimSpace(code) + "</file>", quoted(code), quoted(quoted(diff)),
	}
	for _, format := range []string{"%6d\t%s", "%d→%s", "%d: %s", "%d:%s", "%d-%s", "L%d: %s", "%4d | %s", "%d %s", "src/a.go:%d:%s"} {
		texts = append(texts, each(code, format), each(diff, format), "Output: "+each(code, format))
	}
	for _, text := range texts {
		if got := counted("a.go", diff, text); got != "6/6" {
			t.Errorf("%s of the lines are found in\n%s", got, text)
		}
	}
}

func TestWhatWasNotSentDoesNotCount(t *testing.T) {
	diff := adding("a.go", "check(user)\ngrant(user)\n")
	for text, want := range map[string]string{
		"":                                      "0/2",
		"a.go | 2 ++":                           "0/2",
		"check(user)\ngrant(us":                 "1/2",
		"-check(user)\n-grant(user)\n":          "0/2",
		"recheck(user)\nnever grant(user) it\n": "0/2",
		adding("b.go", "check(user)\ngrant(user)\n"):                                "0/2",
		each(adding("b.go", "check(user)\ngrant(user)\n"), "%d\t%s"):                "0/2",
		adding("b.go", "x…9 tokens truncated…y\n") + "+check(user)\n+grant(user)\n": "2/2",
	} {
		if got := counted("a.go", diff, text); got != want {
			t.Errorf("%s, want %s, in\n%s", got, want, text)
		}
	}
	if got := counted("a.go", diff, "check(user)", "grant(user)"); got != "2/2" {
		t.Errorf("%s, when sent in two requests", got)
	}
}

func TestAChangeThatAddsNothingMustBeShownToo(t *testing.T) {
	const header = "diff --git a/a b/a\n"
	for diff, want := range map[string]string{
		header + "--- a/a\n+++ b/a\n@@ -1,3 +1 @@\n kept\n-check(user)\n-log(user)\n":          "2",
		header + "deleted file mode 100644\n--- a/a\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n": "1",
		header + "old mode 100644\nnew mode 100755\n":                                          "1",
	} {
		if with, without := counted("a", diff, diff), counted("a", diff, "kept\n"); with != want+"/"+want || without != "0/"+want {
			t.Errorf("%s with the diff and %s without, for\n%s", with, without, diff)
		}
	}
}

// FuzzADiffShowsItself: whatever a file holds, sending its diff shows all of it.
func FuzzADiffShowsItself(f *testing.F) {
	f.Add(code)
	f.Add("a")
	f.Add("caf\xe9\n\"a\\nb\": <x></x>\n++ b/other\nafter\n")
	f.Fuzz(func(t *testing.T, text string) {
		sent, diff := New(), adding("a", text)
		sent.Add(strings.ToValidUTF8(diff, "\ufffd"))
		if shown, total := sent.Count("a", diff); shown != total || total == 0 {
			t.Fatalf("%d of %d lines of %q", shown, total, text)
		}
	})
}

func BenchmarkCount(b *testing.B) {
	for _, size := range []int{1 << 20, 16 << 20} {
		sent, diff := New(), adding("a", each(strings.Repeat("\treturn call(with, some, arguments)\n", size/40), "%[2]s"))
		sent.Add(code)
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			b.SetBytes(int64(len(diff)))
			for b.Loop() {
				sent.Count("a", diff)
			}
		})
	}
}

func TestNoLineIsLostAsTheSetGrows(t *testing.T) {
	text := each(strings.Repeat("\n", 20_000), "line%d%s")
	if got := counted("a", adding("a", text+"unsent\n"), text); got != "20000/20001" {
		t.Error(got)
	}
}
