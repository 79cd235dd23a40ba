package runner

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// layers are the two halves of an overlay. The upper one is lasting evidence:
// once a file of the tree has been touched there is an entry at its path, or
// above it, and nothing that a command does removes that.
type layers struct {
	lower, upper, merged *os.Root
	writable             []string
}

func openLayers(tree string, mergedDir, upperDir *os.File, writable []string) (*layers, error) {
	lower, err := os.OpenRoot(tree)
	if err != nil {
		return nil, err
	}
	upper, upperErr := rootOn(upperDir)
	merged, mergedErr := rootOn(mergedDir)
	return &layers{lower, upper, merged, writable}, errors.Join(upperErr, mergedErr)
}

func (l *layers) close() {
	l.lower.Close()
	l.upper.Close()
}

// protects reports whether name is a file of the tree that may not change.
func (l *layers) protects(name string) bool {
	info, err := l.lower.Lstat(name)
	return err == nil && !info.IsDir() && !mayChange(l.writable, name)
}

// judge says whether a change is forbidden.
func (l *layers) judge(c Change) (Violation, bool) {
	v := Violation{Path: c.Path, Link: !c.Mode.IsRegular()}
	return v, c.Kind != Added && (v.Link || !mayChange(l.writable, c.Path))
}

// changeAt looks for a change to the tree's file name, or to the way there.
func (l *layers) changeAt(name string) (Change, bool) {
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
		change := Change{Path: name, Kind: Deleted}
		if !was.IsDir() {
			change.Path = name[:end]
		} else if file, err := l.lower.Lstat(name); err != nil || file.IsDir() {
			break // the end of the run will tell what became of the files in it
		}
		if !now.IsDir() && !isWhiteout(now) {
			change.Kind, change.Mode = Modified, now.Mode()
		}
		return change, true
	}
	return Change{}, false
}

func isWhiteout(info fs.FileInfo) bool { return info.Mode()&fs.ModeCharDevice != 0 }

// changes compares the merged view with the tree, in the directories that the
// upper layer has. New directories are entered only for withAdded.
func (l *layers) changes(withAdded bool) ([]Change, error) {
	c := comparison{layers: l, withAdded: withAdded}
	err := c.directory(".")
	slices.SortFunc(c.found, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return c.found, err
}

type comparison struct {
	*layers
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
			err = errors.Join(err, c.add(Modified, name, now))
		case exists && was.IsDir() && !now.IsRegular(): // all beneath it now lies behind a link
			err = errors.Join(err, c.add(Modified, name, now))
		default:
			err = errors.Join(err, c.add(Deleted, name, was))
			delete(before, name)
		}
	}
	for name, now := range after {
		if _, existed := before[name]; !existed && c.withAdded {
			err = errors.Join(err, c.add(Added, name, now))
		}
	}
	return err
}

// add records the change of a file, or of all those in a directory.
func (c *comparison) add(kind ChangeKind, name string, mode fs.FileMode) error {
	root := c.merged
	if kind == Deleted {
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
	if kind != Deleted {
		info, err := root.Lstat(name)
		if err != nil {
			return err
		}
		change.Mode = info.Mode()
	}
	c.found = append(c.found, change)
	return nil
}
