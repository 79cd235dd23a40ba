package runner

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// A resolver follows paths. Since most begin alike, it is the set of those that
// it has found to exist and to be no links.
type resolver map[string]bool

func (r resolver) readlink(path string) (string, error) {
	if r[path] {
		return "", unix.EINVAL
	}
	target, err := os.Readlink(path)
	if errors.Is(err, unix.EINVAL) {
		r[path] = true
	}
	return target, err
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
