package tree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// aliases knows where the tree's symbolic links lead. To whoever reads it, a
// link changes when its target does, so that needs leave as well.
type aliases struct {
	workspace string
	writable  []string
	leadingTo map[string][]string // by a path in the workspace, the links that end there or pass through a link there
	dangling  map[string]danglingLink
}

type danglingLink struct {
	missing string // where the way ends now
	target  string // where it would
	links   int    // on the way
}

// FindLinks lists the symbolic links beneath dir.
func FindLinks(tree, dir string) (links []string, err error) {
	entries, err := os.ReadDir(path.Join(tree, dir))
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); entry.Type() {
		case fs.ModeSymlink:
			links = append(links, name)
		case fs.ModeDir:
			more, moreErr := FindLinks(tree, name)
			links, err = append(links, more...), errors.Join(err, osutil.Ignore(moreErr, fs.ErrPermission))
		}
	}
	return links, err
}

// newAliases follows the links as they are in the unchanged tree. Once one has
// left the workspace, outside reads the further ones.
func newAliases(workspace string, inside func(string) (string, error), links, writable []string, outside func(string) (string, error)) *aliases {
	a := &aliases{workspace: workspace, writable: writable, leadingTo: map[string][]string{}, dangling: map[string]danglingLink{}}
	readlink := func(file string) (string, error) {
		if name, ok := a.nameOf(file); ok {
			return inside(name)
		}
		return outside(file)
	}
	for _, link := range links {
		way := osutil.Follow(workspace+"/"+link, readlink)
		if way.Err != nil {
			a.dangling[link] = danglingLink{way.End, path.Join(way.End, way.Rest), len(way.Links)}
		}
		for _, file := range append(slices.Collect(maps.Keys(way.Links)), path.Join(way.End, way.Rest)) {
			if osutil.Within(workspace, file) {
				file = workspace
			}
			if name, ok := a.nameOf(file); ok && name != link {
				a.leadingTo[name] = append(a.leadingTo[name], link)
			}
		}
	}
	return a
}

func (a *aliases) nameOf(file string) (string, bool) {
	if file == a.workspace {
		return ".", true
	}
	return strings.CutPrefix(file, a.workspace+"/")
}

func mayChange(writable []string, name string) bool {
	return slices.ContainsFunc(writable, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// changedWith finds a link that changes with the file name, and may not. A file
// that isNew changes only the links that led nowhere.
func (a *aliases) changedWith(name string, isNew bool) (wire.Violation, bool) {
	followed := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue, isNew = queue[1:], false {
		for dir := queue[0]; ; dir = path.Dir(dir) {
			for _, link := range a.leadingTo[dir] {
				_, dangles := a.dangling[link]
				if isNew && !dangles {
					continue
				}
				alias := path.Join(link, strings.TrimPrefix(queue[0], dir+"/"))
				if dir == queue[0] {
					alias = link
				}
				if !mayChange(a.writable, link) && !mayChange(a.writable, alias) {
					return wire.Violation{Path: link, Target: name}, true
				}
				if !followed[link] {
					followed[link], queue = true, append(queue, alias)
				}
			}
			if dir == "." || dir == "/" {
				break
			}
		}
	}
	return wire.Violation{}, false
}

// keepFillable forgets the dangling links whose targets cannot be made beneath dirs.
func (a *aliases) keepFillable(dirs []string) {
	maps.DeleteFunc(a.dangling, func(_ string, d danglingLink) bool {
		return len(d.missing) < unix.PathMax && !osutil.WithinAny(d.missing, dirs)
	})
}

// filled reports a link that led nowhere and now does. It must be called inside the sandbox.
func (a *aliases) filled(link string) (wire.Violation, bool) {
	was, ok := a.dangling[link]
	if !ok {
		return wire.Violation{}, false
	}
	file := a.workspace + "/" + link
	redirected := len(osutil.Follow(file, os.Readlink).Links) > was.links
	if _, err := os.Stat(file); !redirected && slices.ContainsFunc([]error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.ENAMETOOLONG}, func(e error) bool { return errors.Is(err, e) }) {
		return wire.Violation{}, false
	}
	target, _ := a.nameOf(was.target)
	if redirected || !mayChange(a.writable, link) {
		return wire.Violation{Path: link, Link: redirected, Target: target}, true
	}
	return a.changedWith(link, false)
}

// allFilled reports each such link.
func (a *aliases) allFilled() (found []wire.Violation) {
	for link := range a.dangling {
		if v, ok := a.filled(link); ok {
			found = append(found, v)
		}
	}
	return found
}
