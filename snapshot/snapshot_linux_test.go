package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(t *testing.T, store *Store, src Source) *Tree {
	t.Helper()
	tree, err := store.Create(t.Context(), src, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.Close() })
	return tree
}

func TestWhatTheDigestCovers(t *testing.T) {
	digest := func(change func(dir string) error) Digest {
		dir := t.TempDir()
		testkit.WriteFiles(t, dir, map[string]string{"a": "one", "d/odd\n\xff": "two", "big": strings.Repeat("x", maxBuffered+1)})
		check(errors.Join(os.Symlink("a", dir+"/link"), change(dir)))
		tree := create(t, must(Open(t.TempDir())), Dir(dir))
		if again := must(Hash(t.Context(), Dir(tree.Dir), Options{})).Digest(); again != tree.Digest {
			t.Errorf("the tree holds %s, not %s", again, tree.Digest)
		}
		other := must(Open(t.TempDir()))
		for range 2 { // empty, and warm
			if added := must(other.Add(t.Context(), Dir(dir), Options{})); added != tree.Digest || len(must(other.Verify(t.Context(), added))) > 0 {
				t.Errorf("Add gave %s, not %s", added, tree.Digest)
			}
		}
		return tree.Digest
	}
	original := digest(func(string) error { return nil })
	for name, change := range map[string]func(string) error{
		"+content":   func(dir string) error { return os.WriteFile(dir+"/a", []byte("One"), 0o644) },
		"+path":      func(dir string) error { return os.Rename(dir+"/a", dir+"/b") },
		"+x bit":     func(dir string) error { return os.Chmod(dir+"/a", 0o755) },
		"+target":    func(dir string) error { return errors.Join(os.Remove(dir+"/link"), os.Symlink("d", dir+"/link")) },
		"other bits": func(dir string) error { return os.Chmod(dir+"/a", 0o400) },
		"empty dir":  func(dir string) error { return os.Mkdir(dir+"/empty", 0o755) },
		"a FIFO":     func(dir string) error { return unix.Mkfifo(dir+"/fifo", 0o644) },
	} {
		if changed := digest(change) != original; changed != strings.HasPrefix(name, "+") {
			t.Errorf("%s: the digest changed: %v", name, changed)
		}
	}
}

func TestARacingSwapIsNeverFollowed(t *testing.T) {
	const secret = "from outside"
	dir, outside, store := t.TempDir(), t.TempDir(), must(Open(t.TempDir()))
	testkit.WriteFiles(t, outside, map[string]string{"file": secret})
	testkit.WriteFiles(t, dir, map[string]string{"file": "inside", "dir/file": "inside"})
	check(errors.Join(os.Symlink(outside+"/file", dir+"/file.link"), os.Symlink(outside, dir+"/dir.link")))
	var swapper sync.WaitGroup
	done := make(chan struct{})
	defer swapper.Wait()
	defer close(done)
	swapper.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				for _, name := range []string{"/file", "/dir"} {
					check(unix.Renameat2(unix.AT_FDCWD, dir+name, unix.AT_FDCWD, dir+name+".link", unix.RENAME_EXCHANGE))
				}
			}
		}
	})
	// The control goes on until a copier that checks and then reads has lost the race.
	for round, fooled := 0, false; round < 300 || !fooled; round++ {
		if info, err := os.Lstat(dir + "/file"); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(dir + "/file")
			fooled = fooled || string(data) == secret
		}
		if round < 300 {
			tree, err := store.Create(t.Context(), []Source{Dir(dir), Files(dir, []string{"file", "dir/file"})}[round%2], Options{})
			if err == nil {
				testkit.Lacks(t, testkit.ReadTree(t, tree.Dir), secret)
				check(tree.Close())
			}
		}
	}
}

func TestDamageIsFoundAndNeverReused(t *testing.T) {
	dir, store := t.TempDir(), must(Open(t.TempDir()))
	testkit.WriteFiles(t, dir, map[string]string{"a": "good"})
	first := create(t, store, Dir(dir))
	testkit.WriteFiles(t, dir, map[string]string{"a": "edit"})
	if got := testkit.ReadFile(t, first.Dir, "a"); got != "good" {
		t.Errorf("the tree followed its source to %q", got)
	}
	testkit.WriteFiles(t, dir, map[string]string{"a": "good"})
	testkit.WriteFiles(t, first.Dir, map[string]string{"a": "evil"}) // and with it the object
	if damaged, err := store.Verify(t.Context(), first.Digest); len(damaged) != 1 || !errors.Is(err, ErrDamaged) {
		t.Errorf("Verify = %v, %v", damaged, err)
	}
	if got := testkit.ReadFile(t, create(t, store, Dir(dir)).Dir, "a"); got != "good" {
		t.Errorf("a new tree holds %q", got)
	}
	must(store.Verify(t.Context(), first.Digest))
}

// A large file, and any file in a store that was empty, is written before its object is looked for.
func TestDamageThatArrivesMeanwhileIsNotReused(t *testing.T) {
	for _, words := range []int{1, maxBuffered} {
		dir, store, good := t.TempDir(), must(Open(t.TempDir())), strings.Repeat("good", words)
		testkit.WriteFiles(t, dir, map[string]string{"a": good})
		tree := must(store.Create(t.Context(), Dir(dir), Options{Inspect: func(string, io.Reader) error {
			return os.WriteFile(create(t, store, Dir(dir)).Dir+"/a", []byte(strings.Repeat("evil", words)), 0)
		}}))
		if got := testkit.ReadFile(t, tree.Dir, "a"); got != good {
			t.Errorf("of %d words, the tree holds %.8q", words, got)
		}
		must(store.Verify(t.Context(), tree.Digest))
		tree.Close()
	}
}

func TestLimitsAndInspection(t *testing.T) {
	dir, at := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"a": "refused", "b": "bytes"})
	for _, c := range []struct {
		opts Options
		want error
	}{
		{Options{Inspect: func(string, io.Reader) error { return io.ErrNoProgress }}, io.ErrNoProgress},
		{Options{MaxFiles: 1}, ErrTooLarge}, {Options{MaxBytes: 6}, ErrTooLarge},
	} {
		if _, err := must(Open(at)).Create(t.Context(), Dir(dir), c.opts); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
		testkit.Lacks(t, testkit.ReadTree(t, at), "refused")
	}
}

func TestGCSparesWhatIsInUse(t *testing.T) {
	store := must(Open(t.TempDir()))
	var users sync.WaitGroup
	for user := range 4 {
		dir := t.TempDir()
		users.Go(func() {
			for round := range 20 {
				testkit.WriteFiles(t, dir, map[string]string{"shared": "same", "own": fmt.Sprint(user, round)})
				tree := must(store.Create(t.Context(), Dir(dir), Options{}))
				must(store.GC(t.Context(), 0))
				must(store.Verify(t.Context(), tree.Digest))
				check(tree.Close())
			}
		})
	}
	users.Wait()
	must(store.GC(t.Context(), 0))
	if left := must(readNames(store.path(objectsDir))); len(left) > 0 {
		t.Errorf("%d objects are left", len(left))
	}
}

func TestEqualFilesAreStoredOnce(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	for i := range 300 { // enough for several writers
		files[fmt.Sprintf("%d/%d", i/40, i)] = fmt.Sprint(i % 3)
	}
	testkit.WriteFiles(t, dir, files)
	tree := create(t, must(Open(t.TempDir())), Dir(dir))
	inodes := map[uint64]bool{}
	for name, want := range files {
		var stat syscall.Stat_t
		if err := syscall.Stat(filepath.Join(tree.Dir, name), &stat); err != nil || testkit.ReadFile(t, tree.Dir, name) != want {
			t.Fatalf("%s is not as it was: %v", name, err)
		}
		inodes[stat.Ino] = true
	}
	if len(inodes) != 3 {
		t.Errorf("three contents take %d files", len(inodes))
	}
}

func TestAStoreThatOthersCouldChangeIsRefused(t *testing.T) {
	spoil := map[string]func(dir string) error{
		"anyone may write": func(dir string) error { return os.Chmod(dir, 0o777) },
		"a symbolic link": func(dir string) error {
			return cmp.Or(os.Rename(dir+"/v1", dir+"/real"), os.Symlink("real", dir+"/v1"))
		},
	}
	if os.Geteuid() == 0 { // no one else can give a directory away
		spoil["belongs to user 1234"] = func(dir string) error { return os.Chown(dir+"/v1", 1234, 1234) }
	}
	for want, change := range spoil {
		dir := t.TempDir()
		must(Open(dir))
		check(change(dir))
		_, err := Open(dir)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestNoLinkInAStoreIsFollowed(t *testing.T) {
	src := t.TempDir()
	testkit.WriteFiles(t, src, map[string]string{"a": "one"})
	m := must(Hash(t.Context(), Dir(src), Options{}))
	for _, name := range []string{"runs", "objects", "manifests", "runs/old", "objects/" + m[0].objectName(), "manifests/" + m.Digest().hex()} {
		for _, target := range []string{"", "/file"} {
			dir, host := t.TempDir(), t.TempDir()
			testkit.WriteFiles(t, host, map[string]string{"file": "the host's", "dir/file": "the host's"})
			before, opened := testkit.ReadTree(t, host), must(Open(dir))
			check(errors.Join(os.RemoveAll(opened.path(name)), os.Symlink(host+target, opened.path(name))))
			tree, err := opened.Create(t.Context(), Dir(src), Options{})
			if err == nil {
				testkit.Contains(t, testkit.ReadFile(t, tree.Dir, "a"), "one")
				check(tree.Close())
			}
			_, _ = opened.GC(t.Context(), 0)
			if _, openErr := Open(dir); (openErr == nil) != strings.Contains(name, "/") || (err == nil) != (openErr == nil) {
				t.Errorf("%s: Create: %v; Open: %v", name, err, openErr)
			}
			if after := testkit.ReadTree(t, host); after != before {
				t.Errorf("through %s, the host's directory became:\n%s", name, after)
			}
		}
	}
}

func TestATreeOverTheLimitIsRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"a": "12345", "z/z": "12345"})
	_, err := must(Open(t.TempDir())).Create(t.Context(), Dir(dir), Options{MaxBytes: 9, Inspect: func(path string, _ io.Reader) error {
		t.Errorf("%s was read", path)
		return nil
	}})
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	_, err = Hash(t.Context(), Dir(dir), Options{MaxBytes: 10, Inspect: func(string, io.Reader) error { return os.Truncate(dir+"/z/z", 6) }})
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("with a file that grows meanwhile, got %v", err)
	}
}
