package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A store keeps everything beneath one directory that is named for the version
// of its format, so that it never touches files that it did not write.
const (
	formatDir    = "v1"
	objectsDir   = "objects"   // SUM, or SUM.x if executable
	manifestsDir = "manifests" // DIGEST; last used at its modification time
	runsDir      = "runs"      // one directory for each open Tree
)

var (
	// ErrNotFound is wrapped by the error for a digest that a store lacks.
	ErrNotFound = errors.New("no such snapshot")
	// ErrDamaged is wrapped by the error for a snapshot that is not as stored.
	ErrDamaged = errors.New("the snapshot is damaged")
)

// Store is a directory of snapshots. It is safe for concurrent use, also by
// several processes, and holds nothing that needs closing.
type Store struct{ dir string }

// Open returns the store in dir, making it if need be. It refuses a store that
// belongs to another user or that anyone may write to, since a tree could then
// change after it was checked.
func Open(dir string) (*Store, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: filepath.Join(abs, formatDir)}
	if err := makePrivate(s.dir); err != nil {
		return nil, s.explain(fmt.Errorf("opening the snapshot store: %w", err))
	}
	for _, name := range []string{objectsDir, manifestsDir, runsDir} {
		if err := os.Mkdir(s.path(name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, s.explain(fmt.Errorf("opening the snapshot store: %w", err))
		}
	}
	if err := s.checkLayout(); err != nil {
		return nil, err
	}
	return s, nil
}

// checkLayout refuses a store with a link where a directory belongs. What is in
// these directories gets removed, and such a link would make that any other's.
// A cache or a checkout can bring one, also after Open.
func (s *Store) checkLayout() error {
	for _, name := range []string{".", objectsDir, manifestsDir, runsDir} {
		info, err := os.Lstat(s.path(name))
		if err != nil {
			return err
		}
		if !info.IsDir() {
			return fmt.Errorf("%s is a symbolic link or a file, where a store has a directory; remove it, or choose another store", s.path(name))
		}
	}
	return nil
}

func (s *Store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// explain adds the remedy to the error of a full disk.
func (s *Store) explain(err error) error {
	if isFull(err) {
		return fmt.Errorf("the disk that holds the store %s is full; free some space or choose another store: %w", filepath.Dir(s.dir), err)
	}
	return err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Create takes a snapshot of src. The caller must close the tree.
func (s *Store) Create(ctx context.Context, src Source, opts Options) (*Tree, error) {
	return s.create(ctx, src, opts, destination{layOut: true})
}

// Add takes a snapshot of src and only stores it, which is faster than Create.
func (s *Store) Add(ctx context.Context, src Source, opts Options) (Digest, error) {
	t, err := s.create(ctx, src, opts, destination{})
	if err != nil {
		return Digest{}, err
	}
	t.Manifest = nil // none of it was laid out
	return t.Digest, t.Close()
}

func (s *Store) create(ctx context.Context, src Source, opts Options, dst destination) (*Tree, error) {
	if err := s.checkLayout(); err != nil {
		return nil, err
	}
	_, _ = s.clearAbandoned() // leftovers that will not go are for GC to report
	unlock, err := s.lock(ctx, shared)
	if err != nil {
		return nil, err
	}
	defer unlock()
	t, err := s.newTree()
	if err != nil {
		return nil, s.explain(err)
	}
	dst.store, dst.tree = s, t.Dir
	if t.Manifest, err = capture(ctx, src, opts.withDefaults(), &dst); err == nil {
		err = s.putManifest(ctx, t)
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), t.Close())
	}
	return t, nil
}

// lock keeps GC, which asks for exclusive, apart from all who add or read
// objects. Everyone first takes a lock that orders them, since flock alone would let
// overlapping shared holders keep GC waiting for ever.
func (s *Store) lock(ctx context.Context, mode lockMode) (unlock func(), err error) {
	leaveQueue, err := lock(ctx, s.dir, exclusive)
	if err != nil {
		return nil, err
	}
	defer leaveQueue()
	return lock(ctx, s.path(objectsDir), mode)
}

// putManifest names t and holds its manifest against GC.
func (s *Store) putManifest(ctx context.Context, t *Tree) error {
	data := t.Manifest.encode()
	t.Digest = sha256.Sum256(data)
	path := s.path(manifestsDir, t.Digest.hex())
	stored, err := readManifest(path)
	if bytes.Equal(stored, data) {
		err = os.Chtimes(path, time.Time{}, time.Now())
	} else {
		publish := os.Rename
		if errors.Is(err, fs.ErrNotExist) {
			publish = os.Link // never replace a file that another tree has just locked
		}
		draft := filepath.Join(t.run, "manifest")
		if err = os.WriteFile(draft, data, 0o600); err == nil {
			err = publish(draft, path)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	unlock, err := lock(ctx, path, shared)
	if err == nil {
		t.unlocks = append(t.unlocks, unlock)
	}
	return err
}

// readManifest takes anything but a regular file for an empty one.
func readManifest(path string) ([]byte, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	return os.ReadFile(path)
}

// Manifest returns the manifest of a stored snapshot.
func (s *Store) Manifest(d Digest) (Manifest, error) {
	data, err := readManifest(s.path(manifestsDir, d.hex()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, s.notFound(d.String())
	case err != nil:
		return nil, err
	case sha256.Sum256(data) != d:
		return nil, fmt.Errorf("%w: its manifest does not match %s", ErrDamaged, d)
	}
	m, err := decodeManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%w: its manifest: %w", ErrDamaged, err)
	}
	return m, nil
}

// Resolve returns the digest of the one stored snapshot whose digest begins
// with prefix, which has at least the digits of [Digest.Short].
func (s *Store) Resolve(prefix string) (Digest, error) {
	digits := trimDigest(prefix)
	if len(digits) < shortDigits || len(digits) > 2*sha256.Size || strings.Trim(digits, "0123456789abcdef") != "" {
		return Digest{}, fmt.Errorf(`a digest is "sha256:" and %d to 64 hexadecimal digits`, shortDigits)
	}
	names, err := readNames(s.path(manifestsDir))
	if err != nil {
		return Digest{}, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, digits) })
	switch len(names) {
	case 0:
		return Digest{}, s.notFound(digestPrefix + digits)
	case 1:
		return ParseDigest(names[0])
	}
	return Digest{}, fmt.Errorf("%d snapshots begin with %s; give more digits", len(names), digits)
}

func (s *Store) notFound(digest string) error {
	return fmt.Errorf("%w: %s is not in the store %s", ErrNotFound, digest, filepath.Dir(s.dir))
}

// Verify reads a stored snapshot in full and returns the entries whose objects
// are missing or altered. The error wraps [ErrDamaged] if there are any, or if
// the manifest itself is altered. Creating the same snapshot again repairs it.
func (s *Store) Verify(ctx context.Context, d Digest) (damaged []Entry, err error) {
	unlock, err := s.lock(ctx, shared)
	if err != nil {
		return nil, err
	}
	defer unlock()
	m, err := s.Manifest(d)
	if err != nil {
		return nil, err
	}
	if damaged, err = s.findDamaged(ctx, m); len(damaged) > 0 {
		err = fmt.Errorf("%w: %d of %d files are missing or altered", ErrDamaged, len(damaged), len(m))
	}
	return damaged, err
}

// objectName keeps executables apart, since hard links share their mode.
func (e Entry) objectName() string {
	if e.Kind == Executable {
		return e.Sum.hex() + ".x"
	}
	return e.Sum.hex()
}

func readNames(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}
