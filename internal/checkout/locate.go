package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// location is where the parts of a repository lie.
type location struct {
	root      string // the working tree
	gitDir    string // HEAD and the index
	commonDir string // objects, refs and config; not gitDir in a linked worktree
}

// locate finds the repository whose working tree holds dir, which is absolute.
func locate(dir string) (at location, found bool, err error) {
	for {
		if at, found, err = locateAt(dir); found || err != nil || filepath.Dir(dir) == dir {
			return at, found, err
		}
		dir = filepath.Dir(dir)
	}
}

// locateAt finds the repository whose working tree is root.
func locateAt(root string) (location, bool, error) {
	gitDir := filepath.Join(root, ".git")
	info, err := os.Stat(gitDir)
	if isAbsent(err) {
		return location{}, false, nil
	}
	if err != nil {
		return location{}, false, err
	}
	if !info.IsDir() {
		text, err := readGitFile(gitDir)
		target, ok := strings.CutPrefix(strings.TrimRight(text, "\r\n"), "gitdir: ")
		if err != nil || !ok {
			return location{}, false, fmt.Errorf("%s is neither a git directory nor a pointer to one", gitDir)
		}
		gitDir = resolveFrom(root, target)
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "HEAD")); err != nil {
		if info.IsDir() && isAbsent(err) {
			return location{}, false, nil // as git sees it: just a directory of that name
		}
		return location{}, false, fmt.Errorf("cannot read the repository of %s; if it was moved, run \"git worktree repair\": %w", root, err)
	}
	at := location{root: root, gitDir: gitDir, commonDir: gitDir}
	if common, err := readGitFile(filepath.Join(gitDir, "commondir")); err == nil {
		at.commonDir = resolveFrom(gitDir, strings.TrimRight(common, "\r\n"))
	}
	return at, true, nil
}

// locateSubmodule finds the repository at a slash-separated path of root. One
// behind a link lies outside the checkout, and does not count.
func locateSubmodule(root, path string) (location, bool, error) {
	dir := filepath.Join(root, filepath.FromSlash(path))
	resolved, err := filepath.EvalSymlinks(dir)
	if rel, _ := relativeTo(root, dir); err != nil || resolved != dir || rel == "" {
		return location{}, false, nil
	}
	return locateAt(dir)
}

// resolveFrom resolves a path that one of git's files in dir gives.
func resolveFrom(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path // Join would undo ".." before links
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// maxGitFile bounds a configuration file, or another of git's small files.
const maxGitFile = 16 << 20

// readGitFile reads a regular file, and never waits for a FIFO.
func readGitFile(path string) (string, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file: %w", path, fs.ErrNotExist)
	}
	data, err := readAtMost(f, maxGitFile, path)
	return string(data), err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
