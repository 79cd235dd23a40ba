package snapshot

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// list returns the sorted paths that src chooses beneath root, its directory.
// Those beneath skip, if it is not empty, are left out.
func (src Source) list(ctx context.Context, root fd, skip string, maxFiles int) ([]string, error) {
	w := walker{skip: skip, maxFiles: maxFiles}
	if src.all {
		if err := w.walk(ctx, root, ".", ""); err != nil {
			return nil, err
		}
	}
	for _, path := range src.paths {
		if err := w.add(path); err != nil {
			return nil, err
		}
	}
	slices.Sort(w.paths)
	return slices.Compact(w.paths), nil
}

type walker struct {
	skip     string
	maxFiles int
	paths    []string
}

func (w *walker) add(path string) error {
	if w.skip != "" && strings.HasPrefix(path, w.skip) {
		return nil
	}
	if len(w.paths) >= w.maxFiles {
		return fmt.Errorf("%w: more than %d files", ErrTooLarge, w.maxFiles)
	}
	w.paths = append(w.paths, path)
	return checkPath(path)
}

func (w *walker) walk(ctx context.Context, parent fd, name, dirPath string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	dir, err := parent.open(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if isAbsent(err) {
		return w.add(dirPath) // no longer a directory; capture sees what it is
	}
	if err != nil {
		return fmt.Errorf("reading %q: %w", dirPath, err)
	}
	file := os.NewFile(uintptr(dir), dirPath)
	defer file.Close()
	entries, err := file.ReadDir(-1)
	if err != nil && !isAbsent(err) {
		return err
	}
	for _, entry := range entries {
		switch child := path.Join(dirPath, entry.Name()); {
		case entry.Name() == ".git" || child+"/" == w.skip:
			continue
		case entry.IsDir() && len(child) <= maxPathLen:
			err = w.walk(ctx, dir, entry.Name(), child)
		default:
			err = w.add(child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// within returns a store's path in dir, with a final slash, or "" if it lies
// elsewhere. A snapshot that held its own store would double with every run.
func within(store, dir string) string {
	store, err := filepath.Abs(store)
	if err == nil {
		store, err = filepath.EvalSymlinks(store)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	rel, inside := strings.CutPrefix(store, strings.TrimSuffix(dir, "/")+"/")
	if err != nil || !inside {
		return ""
	}
	return rel + "/"
}
