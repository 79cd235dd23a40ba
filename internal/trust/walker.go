package trust

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// walker takes an absolute path apart, one name at a time.
type walker struct {
	at    string // the part that is behind it, free of links
	rest  string
	links int
}

func newWalker(path string) *walker {
	w := &walker{}
	w.jump(path)
	return w
}

// jump goes on from the top of an absolute path, or from here with a relative one.
func (w *walker) jump(path string) {
	if volume := filepath.VolumeName(path); filepath.IsAbs(path) {
		w.at, path = volume+string(filepath.Separator), path[len(volume):]
	}
	w.rest = strings.Trim(filepath.ToSlash(path)+"/"+w.rest, "/")
}

func (w *walker) more() bool { return w.rest != "" }

func (w *walker) next() string {
	var name string
	name, w.rest, _ = strings.Cut(w.rest, "/")
	return filepath.Join(w.at, name)
}

const maxLinks = 40 // the kernel's limit

func (w *walker) follow(link string) error {
	target, err := os.Readlink(link)
	if w.links++; err == nil && w.links > maxLinks {
		return errors.New(link + ": too many links")
	}
	w.jump(target)
	return err
}
