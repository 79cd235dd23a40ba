package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// chunkSize is how much of a large file is read at a time.
const chunkSize = 128 << 10

func (e Entry) mode() uint32 {
	if e.Kind == Executable {
		return 0o755
	}
	return 0o644
}

// openObject opens the file at, and fails with ErrDamaged unless it has the
// type, mode and size that e calls for.
func openObject(at place, e *Entry) (fd, error) {
	file, err := at.dir.open(at.name, unix.O_RDONLY, 0)
	if isAbsent(err) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENXIO) {
		return -1, ErrDamaged
	}
	if err != nil {
		return -1, err
	}
	st, err := file.stat()
	if err == nil && (st.Mode != unix.S_IFREG|e.mode() || st.Size != e.Size) {
		err = ErrDamaged
	}
	if err != nil {
		file.close()
		return -1, err
	}
	return file, nil
}

func (s *Store) findDamaged(ctx context.Context, m Manifest) ([]Entry, error) {
	objects, err := openDir(s.path(objectsDir))
	if err != nil {
		return nil, err
	}
	defer objects.close()
	var mu sync.Mutex
	var damaged []Entry
	err = inParallel(ctx, m, func(ctx context.Context, entries entrySeq) error {
		buf := make([]byte, chunkSize)
		for e := range entries {
			if err := verifyObject(ctx, objects, e, buf); errors.Is(err, ErrDamaged) {
				mu.Lock()
				damaged = append(damaged, *e)
				mu.Unlock()
			} else if err != nil {
				return fmt.Errorf("verifying %q: %w", e.Path, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(damaged, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return damaged, nil
}

func verifyObject(ctx context.Context, objects fd, e *Entry, buf []byte) error {
	if e.Kind == Symlink {
		return nil // the manifest is all there is of it
	}
	file, err := openObject(place{objects, e.objectName()}, e)
	if err != nil {
		return err
	}
	defer file.close()
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, readUntilDone(ctx, file, e.Size), buf); err != nil {
		return err
	}
	if Digest(hash.Sum(nil)) != e.Sum {
		return ErrDamaged
	}
	return nil
}
