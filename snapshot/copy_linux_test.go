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
	tree := must(Copy(t.Context(), Dir(dir), at+"/tree", Options{}))
	want := create(t, must(Open(t.TempDir())), Dir(dir)).Digest
	if holds := must(Hash(t.Context(), Dir(tree.Dir), Options{})).Digest(); tree.Digest != want || holds != want {
		t.Errorf("the copy is called %s and holds %s, want %s", tree.Digest, holds, want)
	}
	tree.Manifest.unlink(tree.Dir)
	if left := must(os.ReadDir(tree.Dir)); len(left) != 1 || left[0].Name() != "deep" {
		t.Errorf("the quick removal left %v", left)
	}
	check(tree.Close())
	refused := errors.New("refused")
	if _, err := Copy(t.Context(), Dir(dir), at+"/tree", Options{Inspect: func(string, io.Reader) error { return refused }}); !errors.Is(err, refused) {
		t.Errorf("Inspect's refusal gave %v", err)
	}
	if left := must(os.ReadDir(at)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestACopyLeavesItselfOut(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"a": "one", "z": "two"})
	tree := must(Copy(t.Context(), Dir(dir), dir+"/tree", Options{}))
	defer tree.Close()
	if len(tree.Manifest) != 2 {
		t.Errorf("it holds %v", tree.Manifest)
	}
}
