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
	writable             []string
}

// OpenLayers opens the overlay of tree, in which the writable globs may change.
func OpenLayers(tree string, mergedDir, upperDir *os.File, writable []string) (*Layers, error) {
	lower, err := os.OpenRoot(tree)
	if err != nil {
		return nil, err
	}
	upper, upperErr := osutil.Root(upperDir)
	merged, mergedErr := osutil.Root(mergedDir)
	return &Layers{lower, upper, merged, writable}, errors.Join(upperErr, mergedErr)
}

// Merged returns the overlay as sandboxes see it.
func (l *Layers) Merged() *os.Root { return l.merged }

// Close closes all but the merged view.
func (l *Layers) Close() {
	l.lower.Close()
	l.upper.Close()
}

// CheckWrite refuses a write that would change the tree's file name, or one of
// its links, when the tree is shown at workspace.
func (l *Layers) CheckWrite(name, workspace string, links []string) (wire.Violation, bool) {
	info, absent := l.lower.Lstat(name)
	if absent == nil && !info.IsDir() && !mayChange(l.writable, name) {
		return wire.Violation{Path: name}, true
	}
	noLink := func(string) (string, error) { return "", unix.EINVAL }
	return newAliases(workspace, l.lower, links, l.writable, noLink).changedWith(name, absent != nil)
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
		if _, existed := before[name]; !existed && c.withAdded {
			err = errors.Join(err, c.add(added, name, now))
		}
	}
	return err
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
			err = errors.Join(err, c.add(kind, name, mode))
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
