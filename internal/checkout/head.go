package checkout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Limits on a tree. A commit of a few kilobytes can name a billion files.
const (
	maxFiles   = 1_000_000
	maxBytes   = 16 << 30
	maxPathLen = 4095
)

// checkTreePath refuses the paths that git itself would not check out.
func checkTreePath(path string) error {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") {
			return fmt.Errorf("the tree holds the path %q, which git does not allow", path)
		}
	}
	return nil
}

// listHead fetches and lists the head, and refuses one that passes the limits.
// The caller holds c.mu.
func (c *Checkout) listHead(ctx context.Context) (*privateRepo, error) {
	p, err := c.privateRepo(ctx)
	if err != nil || c.head != nil {
		return p, err
	}
	if err := p.need(ctx, c.pr.Head); err != nil {
		return nil, err
	}
	// Directories are listed too, or a tree of empty ones would never end.
	call := gitCall{gitDir: p.dir, args: []string{"ls-tree", "-r", "-t", "-l", "-z", c.pr.Head}}
	err = p.git.run(ctx, call, func(r io.Reader) (err error) {
		c.head, err = parseTreeListing(bufio.NewReaderSize(r, 2*maxPathLen))
		return err
	})
	if err != nil {
		c.head = nil
		return nil, fmt.Errorf("the pull request's head %.12s: %w", c.pr.Head, err)
	}
	return p, nil
}

// parseTreeListing reads "MODE TYPE ID SIZE\tPATH\0" until the end or a limit.
func parseTreeListing(r *bufio.Reader) ([]indexEntry, error) {
	entries := []indexEntry{}
	var size, listed int64
	for count := 1; ; count++ {
		line, err := r.ReadSlice(0)
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return entries, nil
		}
		meta, path, _ := strings.Cut(strings.TrimSuffix(string(line), "\x00"), "\t")
		if len(path) > maxPathLen {
			return nil, fmt.Errorf("the path %.60q... is longer than %d bytes", path, maxPathLen)
		}
		fields := strings.Fields(meta)
		if err != nil || len(fields) != 4 {
			return nil, errors.New("git ls-tree printed an entry in an unknown form")
		}
		n, _ := strconv.ParseInt(fields[3], 10, 64) // "-" for a directory
		size, listed = size+n, listed+int64(len(line))
		if count > maxFiles || size > maxBytes || listed > maxOutput {
			return nil, fmt.Errorf("too large to review: more than %d files and directories, or %d GiB", maxFiles, maxBytes>>30)
		}
		if err := checkTreePath(path); err != nil {
			return nil, err
		}
		e := indexEntry{path: path, id: fields[2], mode: number(fields[0], 8)}
		if e.mode == modeTree {
			continue
		}
		if len(entries) > 0 && entries[len(entries)-1].path >= path {
			return nil, fmt.Errorf("the tree holds %q twice or out of order, which git does not allow", path)
		}
		entries = append(entries, e)
	}
}

// layOutHead writes the head's files into c.Dir exactly as they were committed,
// and adds the included files of the checkout that have no place in the head.
func (c *Checkout) layOutHead(ctx context.Context, included []string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.listHead(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	taken := pathSet{}
	var blobs []indexEntry
	var paths, ids []string
	for _, e := range c.head {
		if !taken.add(e.path) {
			return nil, fmt.Errorf("the pull request's head holds %q beneath a file or link, which git does not allow", e.path)
		}
		if e.mode != modeSubmodule {
			blobs, paths, ids = append(blobs, e), append(paths, e.path), append(ids, e.id)
		}
	}
	if c.local != nil && len(c.local.index) > 0 {
		c.notef("the checkout is not at the pull request's head, so commit %.12s is reviewed instead", c.pr.Head)
	}
	if !taken[c.Subdir] {
		c.Subdir = ""
	}
	call := gitCall{gitDir: p.dir, args: []string{"cat-file", "--batch", "--buffer"}, stdin: strings.Join(ids, "\n")}
	if err := p.git.run(ctx, call, func(r io.Reader) error { return writeBlobs(root, blobs, bufio.NewReaderSize(r, 64<<10)) }); err != nil {
		return nil, fmt.Errorf("laying out the pull request's head: %w", err)
	}
	copied, err := c.copyUntracked(ctx, root, included, taken)
	return append(paths, copied...), err
}

// pathSet says of each path in a tree whether it is a directory.
type pathSet map[string]bool

// add adds a file, unless it or a directory above it would replace something.
// In a tree built this way, no path leads through a link.
func (s pathSet) add(file string) bool {
	if _, exists := s[file]; exists {
		return false
	}
	var dirs []string
	for dir := path.Dir(file); dir != "." && !s[dir]; dir = path.Dir(dir) {
		if _, isFile := s[dir]; isFile {
			return false
		}
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		s[dir] = true
	}
	s[file] = false
	return true
}

// writeBlobs reads the output of "cat-file --batch" for the entries.
func writeBlobs(root *os.Root, entries []indexEntry, r *bufio.Reader) error {
	for _, e := range entries {
		var size int64
		header, err := r.ReadString('\n')
		if err == nil {
			_, err = fmt.Sscanf(header, e.id+" blob %d\n", &size)
		}
		if err != nil {
			return fmt.Errorf("the content of %q is missing from the repository", e.path)
		}
		if err := writeEntry(root, e.path, e.mode, io.LimitReader(r, size)); err != nil {
			return err
		}
		if _, err := r.Discard(1); err != nil {
			return fmt.Errorf("the content of %q was cut short", e.path)
		}
	}
	return nil
}

func writeEntry(root *os.Root, name string, mode uint32, content io.Reader) error {
	create := func() error {
		f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(mode).Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(f, content)
		return errors.Join(err, f.Close())
	}
	if mode == modeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxPathLen+1))
		if err != nil || len(target) == 0 || len(target) > maxPathLen {
			return fmt.Errorf("the link %q has no valid target", name)
		}
		create = func() error { return root.Symlink(string(target), name) }
	}
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return create()
}

// copyUntracked copies those of the checkout's files that it does not track,
// since the tracked ones belong to another commit, and that are not taken.
func (c *Checkout) copyUntracked(ctx context.Context, dst *os.Root, files []string, taken pathSet) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var tracked []string
	src, err := os.OpenRoot(c.root)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	if c.local != nil {
		if tracked, err = c.local.files(ctx, 0); err != nil {
			return nil, err
		}
		slices.Sort(tracked)
	}
	var copied []string
	for _, name := range files {
		if _, isTracked := slices.BinarySearch(tracked, name); isTracked || !taken.add(name) {
			continue
		}
		if err := copyEntry(dst, src, name); err != nil {
			return nil, fmt.Errorf("include: %w", err)
		}
		copied = append(copied, name)
	}
	return copied, nil
}

func copyEntry(dst, src *os.Root, name string) error {
	if target, err := src.Readlink(name); err == nil {
		return writeEntry(dst, name, modeSymlink, strings.NewReader(target))
	}
	seen, err := src.Lstat(name)
	if err != nil || !seen.Mode().IsRegular() {
		return err
	}
	f, err := src.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !os.SameFile(seen, opened) {
		return fmt.Errorf("%q was replaced while it was copied", name)
	}
	return writeEntry(dst, name, modeFile|uint32(seen.Mode()&0o111), f)
}
