package snapshot

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// removers is how many remove at once. They mostly wait, where a file system
// tells the disk of each block that it frees.
const removers = 32

// unlink removes from root, in parallel, the files of m and the directories
// that this empties. It leaves whatever else is there, or will not go.
func (m Manifest) unlink(root string) {
	dir, err := openDir(root)
	if err != nil {
		return
	}
	defer dir.close()
	removeEach(dir, splitByDirectory(m), func(parent fd, name string) { _ = unix.Unlinkat(int(parent), name, 0) })
	for _, level := range slices.Backward(m.directories()) {
		removeEach(dir, slices.Collect(slices.Chunk(level, minBatch)), func(parent fd, name string) {
			// While it is open, its blocks are not freed under the parent's lock.
			if held, err := parent.open(name, unix.O_PATH, 0); err == nil {
				_ = unix.Unlinkat(int(parent), name, unix.AT_REMOVEDIR)
				held.close()
			}
		})
	}
}

func removeEach(root fd, batches []Manifest, remove func(parent fd, name string)) {
	_ = shareOut(context.Background(), batches, removers, func(_ context.Context, entries entrySeq) error {
		c := cursor{root: root}
		defer c.close()
		for e := range entries {
			path, name := splitPath(e.Path)
			if parent, err := c.enter(path); err == nil {
				remove(parent, name)
			}
		}
		return nil
	})
}

// directories lists the upper ones of those that hold m's files, by depth.
// In sorted order, a
// directory that is left is not entered again.
func (m Manifest) directories() (levels []Manifest) {
	const maxDepth = 32 // each level is walked to from the top
	previous := ""
	for _, e := range m {
		depth := 0
		for i := 0; i < len(e.Path) && depth < maxDepth; i++ {
			if e.Path[i] != '/' {
				continue
			}
			if depth == len(levels) {
				levels = append(levels, nil)
			}
			if !strings.HasPrefix(previous, e.Path[:i+1]) {
				levels[depth] = append(levels[depth], Entry{Path: e.Path[:i]})
			}
			depth++
		}
		previous = e.Path
	}
	return levels
}
