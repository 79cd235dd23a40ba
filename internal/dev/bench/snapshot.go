//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

func goRoot() string { return firstLine("go", "env", "GOROOT") }

func snapshotCreate(store, dir string) []string {
	return []string{"fumehood", "snapshot", "create", "--store", store, dir}
}

// removal clears path, and waits until the disk has caught up with earlier work.
func removal(path string) func() {
	return func() {
		check(os.RemoveAll(path))
		syscall.Sync()
	}
}

// tree makes a directory of n different files of about 1 kB, a hundred to a subdirectory.
func (b *bench) tree(name string, n int) string {
	for i := range n {
		path := filepath.Join(b.mkdir(fmt.Sprintf("%s/dir%d", name, i/100)), fmt.Sprintf("file%d.txt", i))
		check(os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintf("This is file %d.\n", i), 50)), 0o644))
	}
	return filepath.Join(b.dir, name)
}

func (b *bench) snapshots() {
	// A copy is on the same file system as the store, and in no git repository.
	original := filepath.Join(goRoot(), "src")
	if b.scale < 1 {
		original = filepath.Join(original, "encoding")
	}
	src := filepath.Join(b.dir, "src")
	b.once(contender{args: []string{"cp", "-RH", "--no-preserve=mode", original, src}})
	var files, size int64
	check(filepath.WalkDir(src, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files, size = files+1, size+must(entry.Info()).Size()
		}
		return err
	}))

	copied, store := filepath.Join(b.dir, "copy"), filepath.Join(b.dir, "store")
	costs := b.race(7,
		contender{args: []string{"cp", "-a", src, copied}, before: removal(copied)},
		contender{args: snapshotCreate(store, src), before: removal(store)},
		contender{args: snapshotCreate(store, src), before: syscall.Sync},
		contender{args: []string{"fumehood", "run", "--store", store, "--", "true"}, dir: src, before: syscall.Sync},
	)
	table("Snapshots", fmt.Sprintf("Go's `src` tree: %d files, %d MB, in the page cache. Medians of 7 rounds.", files, size/megabyte),
		"Command", "Time", "CPU time", "Speed against `cp -a`", "Must reach", "Goal")
	row("`cp -a`", seconds(costs[0].wall), seconds(costs[0].cpu), "1.0×", "", "")
	row("`snapshot create`, empty store", seconds(costs[1].wall), seconds(costs[1].cpu), atLeast(ratio(costs[0].wall, costs[1].wall), 1, 1.5), "1×", "1.5×")
	row("The same, warm store, objects verified", seconds(costs[2].wall), seconds(costs[2].cpu), atLeast(ratio(costs[0].wall, costs[2].wall), 1.7, 3), "1.7×", "3×")
	row("A whole `run` on the warm store, which also lays a tree out and removes it", seconds(costs[3].wall), seconds(costs[3].cpu), fmt.Sprintf("%.1f×", ratio(costs[0].wall, costs[3].wall)), "", "")
}
