//go:build linux

package snapshot_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/fumehood/fumehood/snapshot"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A file that is swapped for a link after the snapshot stays as it was in the
// tree, and the swap shows as a difference.
func Example() {
	ctx := context.Background()
	tmp, err := os.MkdirTemp("", "example-")
	check(err)
	defer os.RemoveAll(tmp)
	project := filepath.Join(tmp, "project")
	conf := filepath.Join(project, "check.conf")
	check(os.Mkdir(project, 0o755))
	check(os.WriteFile(conf, []byte("harmless\n"), 0o644))

	store, err := snapshot.Open(filepath.Join(tmp, "store"))
	check(err)
	tree, err := store.Create(ctx, snapshot.Dir(project), snapshot.Options{})
	check(err)
	defer tree.Close()

	check(os.Remove(conf))
	check(os.Symlink("../private-key", conf))

	content, err := os.ReadFile(filepath.Join(tree.Dir, "check.conf"))
	check(err)
	fmt.Printf("the tree still says %s", content)

	now, err := snapshot.Hash(ctx, snapshot.Dir(project), snapshot.Options{})
	check(err)
	for _, change := range snapshot.Diff(tree.Manifest, now) {
		fmt.Println(change.Path, "was a", change.Old.Kind, "and is a", change.New.Kind)
	}
	// Output:
	// the tree still says harmless
	// check.conf was a file and is a link
}

func ExampleManifest_EscapingLinks() {
	m := snapshot.Manifest{
		{Path: "docs/readme", Kind: snapshot.Symlink, Target: "../README.md"},
		{Path: "here", Kind: snapshot.Symlink, Target: "."},
		{Path: "up", Kind: snapshot.Symlink, Target: "here/.."},
	}
	for _, link := range m.EscapingLinks() {
		fmt.Println(link.Path, "->", link.Target)
	}
	// Output: up -> here/..
}
