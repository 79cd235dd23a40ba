package osutil

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Way is how a path resolves.
type Way struct {
	End   string            // the real path, or with err the first that fails
	Rest  string            // what comes after that one
	Links map[string]string // the links on the way, with their targets
	Err   error
}

// Follow resolves an absolute path. It calls readlink with the real path of each
// component on the way, which gives EINVAL for what is no link.
func Follow(path string, readlink func(string) (string, error)) Way {
	const maxLinks = 40
	w := Way{End: "/", Rest: path, Links: map[string]string{}}
	for hops := 0; w.Rest != "" && w.Err == nil; {
		var name string
		name, w.Rest, _ = strings.Cut(w.Rest, "/")
		next := filepath.Join(w.End, name)
		if next == w.End {
			continue
		}
		target, err := readlink(next)
		if err != nil {
			w.End, w.Err = next, Ignore(err, unix.EINVAL)
		} else if hops++; hops > maxLinks {
			w.End, w.Err = next, unix.ELOOP
		} else if w.Links[next], w.Rest = target, target+"/"+w.Rest; filepath.IsAbs(target) {
			w.End = "/"
		}
	}
	return w
}

// Within reports whether path is dir or lies beneath it. Both are clean.
func Within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

// WithinAny is Within for any of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
