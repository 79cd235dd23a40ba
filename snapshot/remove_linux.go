package snapshot

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// unlink removes from root, in parallel, the files of m and the directories
// that this empties. It leaves whatever else is there, or will not go.
func (m Manifest) unlink(root string) {
	dir, err := openDir(root)
	if err != nil {
		return
	}
	defer dir.close()
	_ = inParallel(context.Background(), m, func(_ context.Context, entries entrySeq) error {
		c := cursor{root: dir}
		defer c.close()
		for e := range entries {
			path, name := splitPath(e.Path)
			// In sorted order, a directory that is left is not entered again.
			for len(c.names) > 0 && !strings.HasPrefix(path+"/", c.path+"/") {
				parent, left := splitPath(c.path)
				if at, err := c.enter(parent); err != nil || errors.Is(unix.Unlinkat(int(at), left, unix.AT_REMOVEDIR), unix.ENOTEMPTY) {
					break
				}
			}
			if at, err := c.enter(path); err == nil {
				_ = unix.Unlinkat(int(at), name, 0)
			}
		}
		return nil
	})
}
