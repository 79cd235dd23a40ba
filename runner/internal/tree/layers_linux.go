// Package tree finds the changes to a workspace, and tells which are forbidden.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Change is as in package runner.
type Change struct {
	Path, Kind string
	Mode       fs.FileMode
}

const added, modified, deleted = "added", "modified", "deleted"

// Layers are the two halves of an overlay. The upper one is lasting evidence:
// once a file of the tree has been touched there is an entry at its path, or
// above it, and nothing that a command does removes that.
type Layers struct {
	lower, upper, merged *os.Root
	base                 *os.Root // a frozen layer of new files between the two, or nil
	writable             []string
}

// OpenLayers opens the overlay of tree, in which the writable globs may change.
// Its upper layer is in changes, and base may be empty.
func OpenLayers(tree, base string, merged, changes *os.File, writable []string) (l *Layers, err error) {
	l = &Layers{writable: writable}
	for dir, root := range map[string]**os.Root{tree: &l.lower, base: &l.base, osutil.Path(merged): &l.merged, osutil.Path(changes) + "/" + wire.WorkspaceVolume: &l.upper} {
		if dir != "" && err == nil {
			*root, err = os.OpenRoot(dir)
		}
	}
	return l, err
}

// Merged returns the overlay as sandboxes see it.
func (l *Layers) Merged() *os.Root { return l.merged }

// Close closes all but the merged view.
func (l *Layers) Close() {
	l.lower.Close()
	l.upper.Close()
	if l.base != nil {
		l.base.Close()
	}
}

// readlink reads a link as it was before any command ran.
func (l *Layers) readlink(name string) (string, error) {
	target, err := l.lower.Readlink(name)
	if l.base != nil && errors.Is(err, fs.ErrNotExist) {
		return l.base.Readlink(name)
	}
	return target, err
}

func (l *Layers) inBase(name string) bool {
	if l.base == nil {
		return false
	}
	_, err := l.base.Lstat(name)
	return err == nil
}

// changedInBase reports whether a file of the frozen layer, or the way there, was touched.
func (l *Layers) changedInBase(name string) bool {
	if l == nil || l.base == nil {
		return false
	}
	_, changed := (&Layers{lower: l.base, upper: l.upper}).changeAt(name)
	return changed
}

// CheckWrite refuses a write that would change the tree's file name, or one of
// its links, when the tree is shown at workspace.
func (l *Layers) CheckWrite(name, workspace string, links []string) (wire.Violation, bool) {
	info, absent := l.lower.Lstat(name)
	if absent == nil && !info.IsDir() && !mayChange(l.writable, name) {
		return wire.Violation{Path: name}, true
	}
	noLink := func(string) (string, error) { return "", unix.EINVAL }
	return newAliases(workspace, l.readlink, links, l.writable, noLink).changedWith(name, absent != nil && !l.inBase(name))
}

// Violations lists the forbidden changes to the tree's files.
func (l *Layers) Violations() (found []wire.Violation, err error) {
	changes, err := l.Changes(false)
	for _, change := range changes {
		if v, forbidden := l.judge(change); forbidden {
			found = append(found, v)
		}
	}
	return found, err
}

// judge says whether a change is forbidden.
func (l *Layers) judge(c Change) (wire.Violation, bool) {
	v := wire.Violation{Path: c.Path, Link: !c.Mode.IsRegular()}
	return v, c.Kind != added && (v.Link || !mayChange(l.writable, c.Path))
}

// changeAt looks for a change to the tree's file name, or to the way there.
func (l *Layers) changeAt(name string) (Change, bool) {
	for end := 0; l != nil && end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		now, err := l.upper.Lstat(name[:end])
		if err != nil {
			break
		}
		was, err := l.lower.Lstat(name[:end])
		if err != nil {
			break
		}
		if now.IsDir() && was.IsDir() {
			continue
		}
		change := Change{Path: name, Kind: deleted}
		if !was.IsDir() {
			change.Path = name[:end]
		} else if file, err := l.lower.Lstat(name); err != nil || file.IsDir() {
			break // the end of the run will tell what became of the files in it
		}
		if !now.IsDir() && !isWhiteout(now) {
			change.Kind, change.Mode = modified, now.Mode()
		}
		return change, true
	}
	return Change{}, false
}

func isWhiteout(info fs.FileInfo) bool { return info.Mode()&fs.ModeCharDevice != 0 }

// Changes compares the merged view with the tree, in the directories that the
// upper layer has. New directories are entered only for withAdded.
func (l *Layers) Changes(withAdded bool) ([]Change, error) {
	c := comparison{Layers: l, withAdded: withAdded}
	err := c.directory(".")
	slices.SortFunc(c.found, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return c.found, err
}

type comparison struct {
	*Layers
	withAdded bool
	found     []Change
}

// list returns the type of each entry of dir, by its path.
func list(root *os.Root, dir string) (map[string]fs.FileMode, error) {
	file, err := root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	modes := make(map[string]fs.FileMode, len(entries))
	for _, entry := range entries {
		modes[path.Join(dir, entry.Name())] = entry.Type()
	}
	return modes, err
}

// directory compares one that both the tree and the upper layer have.
func (c *comparison) directory(dir string) error {
	before, beforeErr := list(c.lower, dir)
	touched, touchedErr := list(c.upper, dir)
	after, afterErr := list(c.merged, dir)
	err := errors.Join(beforeErr, touchedErr, afterErr)
	for name, was := range before {
		now, exists := after[name]
		_, isTouched := touched[name]
		switch {
		case exists && !isTouched:
		case exists && was.IsDir() && now.IsDir():
			err = errors.Join(err, c.directory(name))
		case exists && !was.IsDir() && !now.IsDir():
			err = errors.Join(err, c.add(modified, name, now))
		case exists && was.IsDir() && !now.IsRegular(): // all beneath it now lies behind a link
			err = errors.Join(err, c.add(modified, name, now))
		default:
			err = errors.Join(err, c.add(deleted, name, was))
			delete(before, name)
		}
	}
	for name, now := range after {
		if _, existed := before[name]; !existed && c.withAdded && c.isTouched(name) {
			err = errors.Join(err, c.add(added, name, now))
		}
	}
	return err
}

// isTouched tells a new file from one that the frozen layer brought.
func (c *comparison) isTouched(name string) bool {
	if c.base == nil {
		return true
	}
	_, err := c.upper.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// add records the change of a file, or of all those in a directory.
func (c *comparison) add(kind string, name string, mode fs.FileMode) error {
	root := c.merged
	if kind == deleted {
		root = c.lower
	}
	if mode.IsDir() {
		entries, err := list(root, name)
		for name, mode := range entries {
			if kind != added || c.isTouched(name) {
				err = errors.Join(err, c.add(kind, name, mode))
			}
		}
		return err
	}
	change := Change{Path: name, Kind: kind}
	if kind != deleted {
		info, err := root.Lstat(name)
		if err != nil {
			return err
		}
		change.Mode = info.Mode()
	}
	c.found = append(c.found, change)
	return nil
}
