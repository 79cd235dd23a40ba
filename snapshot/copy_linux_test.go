package snapshot

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestACopyIsTheSameTreeAndLeavesNothing(t *testing.T) {
	dir, at := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{
		"a/b/same": "one", "a.b/same": "one", "a/c/run": "#!/bin/sh", "big": strings.Repeat("x", maxBuffered+1), strings.Repeat("deep/", 40) + "f": "",
	})
	check(os.Symlink("b/same", dir+"/a/link"))
	tree := must(must(Open(at)).Copy(t.Context(), Dir(dir), Options{}))
	want := create(t, must(Open(t.TempDir())), Dir(dir)).Digest
	if holds := must(Hash(t.Context(), Dir(tree.Dir), Options{})).Digest(); tree.Digest != want || holds != want {
		t.Errorf("the copy is called %s and holds %s, want %s", tree.Digest, holds, want)
	}
	tree.Manifest.unlink(tree.Dir)
	if left := must(os.ReadDir(tree.Dir)); len(left) != 1 || left[0].Name() != "deep" {
		t.Errorf("the quick removal left %v", left)
	}
	check(tree.Close())
	for _, name := range []string{objectsDir, manifestsDir, runsDir} {
		if left := must(os.ReadDir(at + "/" + formatDir + "/" + name)); len(left) > 0 {
			t.Errorf("%s holds %v", name, left)
		}
	}
	refused := errors.New("refused")
	if _, err := must(Open(at)).Copy(t.Context(), Dir(dir), Options{Inspect: func(string, io.Reader) error { return refused }}); !errors.Is(err, refused) {
		t.Errorf("Inspect's refusal gave %v", err)
	}
}
