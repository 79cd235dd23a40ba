package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// A resolver follows paths and lists directories, and asks the kernel only once for each.
type resolver struct {
	targets  map[string]string // of the paths that exist; empty for what is no link
	listings map[string][]fs.DirEntry
}

func newResolver() resolver { return resolver{map[string]string{}, map[string][]fs.DirEntry{}} }

func (r resolver) readlink(path string) (target string, err error) {
	target, known := r.targets[path]
	if !known {
		var buffer [unix.PathMax]byte
		n, err := unix.Readlink(path, buffer[:])
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return "", err
		}
		target = string(buffer[:max(n, 0)])
		r.targets[path] = target
	}
	if target == "" {
		return "", unix.EINVAL
	}
	return target, nil
}

// list returns no entry for a directory that cannot be read.
func (r resolver) list(dir string) []fs.DirEntry {
	entries, known := r.listings[dir]
	if !known {
		entries, _ = os.ReadDir(dir)
		r.listings[dir] = entries
	}
	return entries
}

// resolve returns the real path, and the links that lead there.
func (r resolver) resolve(path string) (resolved string, links map[string]string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("the path is not absolute")
	}
	w := osutil.Follow(path, r.readlink)
	return w.End, w.Links, w.Err
}

// realPaths leaves out those that do not resolve.
func (r resolver) realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		if errors.Is(unix.Access(path, unix.F_OK), unix.ENOENT) {
			continue // one call tells, and most that are asked for are absent
		}
		if path, _, err := r.resolve(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	return resolved
}
