package snapshot

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Tree is a snapshot laid out as a directory. Until it is closed, GC leaves
// both the directory and the snapshot alone.
type Tree struct {
	Digest   Digest
	Manifest Manifest

	// Dir belongs to this Tree alone, so the caller may add files to it, but
	// must not write to those that are there. Whatever the umask, directories
	// have mode 0755 and files 0644 or 0755, and all files bear one fixed time.
	Dir string

	run     string // what Close removes: in a store, Dir's parent, locked for as long as its process lives
	unlocks []func()
}

// Copy is [Store.Create] for a snapshot that is used once. Without a store, it
// is made and removed faster, and its files are its own. It makes dir, which
// should lie in a private directory.
func Copy(ctx context.Context, src Source, dir string, opts Options) (t *Tree, err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	t = &Tree{Dir: dir, run: dir}
	if t.Manifest, err = capture(ctx, src, opts.withDefaults(), &destination{tree: dir, layOut: true}); err != nil {
		if isFull(err) {
			err = fmt.Errorf("the disk that holds %s is full; free some space or choose another store: %w", dir, err)
		}
		return nil, errors.Join(err, t.Close())
	}
	t.Digest = sha256.Sum256(t.Manifest.encode())
	return t, nil
}

func (s *Store) newTree() (*Tree, error) {
	for {
		run := s.path(runsDir, rand.Text())
		if err := os.Mkdir(run, 0o700); err != nil {
			return nil, err
		}
		unlock, err := tryLock(run, exclusive)
		if err == nil {
			t := &Tree{Dir: filepath.Join(run, "tree"), run: run, unlocks: []func(){unlock}}
			if err = os.Mkdir(t.Dir, 0o755); err == nil {
				return t, nil
			}
			_ = t.Close() // an empty directory, which the next process clears
		}
		// Until it was locked, another process could take it for abandoned.
		if !errors.Is(err, errLocked) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// Mkdir makes sure that the tree has a directory at the slash-separated path,
// to mount something on. It fails if a file or a link is in the way. The digest
// does not cover directories, and stays true.
func (t *Tree) Mkdir(path string) error {
	if err := checkPath(path); err != nil {
		return err
	}
	if err := mkdirBeneath(t.Dir, path); err != nil {
		return fmt.Errorf("making the directory %q in the snapshot: %w", path, err)
	}
	return nil
}

// Close removes the directory. The snapshot stays in the store until GC.
func (t *Tree) Close() error {
	if t.run == "" {
		return nil
	}
	t.Manifest.unlink(t.Dir)
	err := removeAll(t.run)
	for _, unlock := range t.unlocks {
		unlock()
	}
	t.run, t.unlocks = "", nil
	return err
}

// removeAll also removes directories that were left without permissions.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what still stands
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// destination is where capture puts what it reads.
type destination struct {
	store  *Store // in which the files become objects, or nil
	tree   string
	layOut bool // if not, tree is only a place for objects in the making
}

// dir holds all that capture writes.
func (d *destination) dir() string {
	if d.store == nil {
		return d.tree
	}
	return d.store.dir
}
