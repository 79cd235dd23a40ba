package checkout

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Wherever git reads a file, we find the same values in it.
func FuzzConfig(f *testing.F) {
	for _, seed := range []string{
		"[a]\nb = c\n", "\ufeff[A \"B.\\\"c\"]\r\n\tD = \" e \" f # g\r\n", "[a.B] c=d\\\n e;f\n[g]h\n", "[a]\nb=\\n\\t\\\\\"#\"", "a=\\", "[oops\n[a]\nb=c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var ours []string
		for _, s := range parseConfig(text) {
			ours = append(ours, strings.Join(strings.Fields(s.value), " "))
		}
		git := exec.Command("git", "config", "--file=-", "--list", "-z")
		git.Dir, git.Stdin = "/", strings.NewReader(text)
		listing, err := git.Output()
		if err != nil || strings.Contains(text, "\x00") {
			return
		}
		for item := range strings.SplitSeq(string(listing), "\x00") {
			// Versions of git differ in what they make of a tab.
			if _, value, ok := strings.Cut(item, "\n"); ok && !slices.Contains(ours, strings.Join(strings.Fields(value), " ")) {
				t.Errorf("git finds %q, and we %q", item, ours)
			}
		}
	})
}

func FuzzListings(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add("100644 " + id + " 0\ta/b\x00  mtime: 1:2\n  size: 3\tflags: 0\n")
	f.Add("100644 blob " + id + " 3\ta\x00040000 tree " + id + " -\t.git\x00")
	f.Add(":100644 100644 " + id + " " + id + " M\x00a\x00")
	f.Add("@@ -1,2 +3 @@\n@@ -")
	f.Fuzz(func(t *testing.T, listing string) {
		index, _ := parseIndexListing(listing)
		tree, _ := parseTreeListing(bufio.NewReader(strings.NewReader(listing)))
		for _, e := range slices.Concat(index, tree) {
			if !filepath.IsLocal(e.path) || slices.Contains(strings.Split(e.path, "/"), ".git") {
				t.Errorf("the path %q was accepted", e.path)
			}
		}
		_, _ = parseRawChanges(listing)
		parseLineMap(listing).shift(1, 2)
	})
}

func FuzzDiff(f *testing.F) {
	f.Add("A remark\ndiff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\x00 text\n")
	f.Add("diff --git \"a/\\n\" \"b/\\n\"\nrename from a\nrename to \"\ndiff --git \n")
	f.Fuzz(func(t *testing.T, diff string) {
		change, err := WriteDiff(filepath.Join(t.TempDir(), "diff"), strings.NewReader(diff))
		if err != nil {
			t.Fatal(err)
		}
		written, err := os.ReadFile(change.Diff)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range change.Files {
			if part := written[file.offset:][:file.size]; !bytes.HasPrefix(part, []byte(partStart)) {
				t.Errorf("the part of %q is %q", file.Path, part)
			}
		}
	})
}
