package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// CleanGit is what a sandbox needs for git to work in the tree.
type CleanGit struct {
	Dirs   []string // the .git directories, slash-separated and relative to the tree
	Mounts []Mount  // directories of objects, to show read-only
	Env    []string // for a tree that belongs to another user than the agent
}

// Mount shows a host directory at a path in the sandbox.
type Mount struct{ Source, Target string }

// WriteGit writes a .git into tree, a private copy of the files, and one into
// each submodule. It holds refs and an index, borrows its objects, and has no
// hooks and none of the checkout's configuration. The objects are expected in
// numbered directories beneath mountRoot or, if that is "", at their host paths.
// A pull request's commits are there as pull/base and pull/head, once Diff has
// fetched them. For a plain directory nothing is written.
func (c *Checkout) WriteGit(ctx context.Context, tree, mountRoot string) (CleanGit, error) {
	if c.local == nil && !c.laidOut {
		return CleanGit{}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := cleanWriter{tree: tree, mountRoot: mountRoot}
	w.Env = configEnv([]setting{{"safe.directory", "*"}})
	if err := w.writeAll(ctx, c); err != nil {
		return CleanGit{}, fmt.Errorf("writing the sandbox's .git: %w", err)
	}
	return w.CleanGit, nil
}

type cleanWriter struct {
	CleanGit
	tree, mountRoot string
}

func (w *cleanWriter) writeAll(ctx context.Context, c *Checkout) error {
	var files gitDirFiles
	if !c.laidOut || c.private.borrows {
		var err error
		if files, err = w.describe(c.local); err != nil {
			return err
		}
	}
	if c.private != nil {
		if err := w.addPullRequest(&files, c.private); err != nil {
			return err
		}
	}
	if !c.laidOut {
		return w.writeRepository(ctx, "", c.local, files)
	}
	files.head, files.sha256, files.core = c.Commit, len(c.Commit) == 64, ""
	return w.write(ctx, "", files, c.head, func(indexEntry) bool { return true })
}

// describe returns all of r's clean .git but the index.
func (w *cleanWriter) describe(r *repository) (gitDirFiles, error) {
	files := gitDirFiles{head: r.head, refs: slices.Clone(r.refs), sha256: r.isSHA256()}
	if r.branch != "" {
		files.head = "ref: " + r.branch
	}
	// These say how the working tree was written, and git misreads it without them.
	for _, name := range []string{"autocrlf", "eol", "filemode", "symlinks"} {
		if value := r.config.get("core." + name); slices.Contains([]string{"true", "false", "input", "lf", "crlf"}, value) {
			files.core += "\t" + name + " = " + value + "\n"
		}
	}
	objects, err := r.objectDirs()
	if err != nil {
		return files, err
	}
	files.alternates = []string{w.mount(objects[0])}
	for _, borrowed := range objects[1:] { // which the first names by its host path
		files.alternates = append(files.alternates, w.mountAt(borrowed, borrowed))
	}
	files.shallow, err = readShallow(r.commonDir)
	return files, err
}

// addPullRequest adds what the private repository has fetched.
func (w *cleanWriter) addPullRequest(files *gitDirFiles, p *privateRepo) error {
	shallow, err := readShallow(p.dir)
	if err != nil {
		return err
	}
	if p.borrows {
		files.shallow = nil // p began with these, and may have deepened them
	}
	files.shallow = append(files.shallow, shallow...)
	for _, r := range []ref{{"refs/remotes/pull/base", p.pr.Base}, {"refs/remotes/pull/head", p.pr.Head}} {
		if p.held[r.id] {
			files.refs = append(slices.DeleteFunc(files.refs, func(old ref) bool { return old.name == r.name }), r)
		}
	}
	// Only the packs are shown: beside them lies a file of alternates that names
	// host paths, and git in the sandbox would complain of it at every turn.
	packs := filepath.Join(p.dir, "objects", "pack")
	if _, err := os.Stat(packs); err == nil {
		objects := w.nextTarget(filepath.Dir(packs))
		w.mountAt(packs, path.Join(objects, "pack"))
		files.alternates = append(files.alternates, objects)
	}
	return nil
}

func (w *cleanWriter) nextTarget(source string) string {
	if w.mountRoot == "" {
		return source
	}
	return path.Join(w.mountRoot, strconv.Itoa(len(w.Mounts)))
}

func (w *cleanWriter) mount(source string) string { return w.mountAt(source, w.nextTarget(source)) }

func (w *cleanWriter) mountAt(source, target string) string {
	if m := (Mount{Source: source, Target: target}); !slices.Contains(w.Mounts, m) {
		w.Mounts = append(w.Mounts, m)
	}
	return target
}

func (w *cleanWriter) writeRepository(ctx context.Context, dir string, r *repository, files gitDirFiles) error {
	if err := w.write(ctx, dir, files, r.index, r.isUnchanged); err != nil {
		return err
	}
	for _, e := range r.index {
		if sub := r.submodules[e.path]; sub != nil && !slices.Contains(w.Dirs, path.Join(dir, e.path, ".git")) {
			files, err := w.describe(sub)
			if err == nil {
				err = w.writeRepository(ctx, path.Join(dir, e.path), sub, files)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// isUnchanged applies git's own test to a file of the checkout. A file written
// as late as the index may have changed again within one tick of the clock.
func (r *repository) isUnchanged(e indexEntry) bool {
	info, err := os.Lstat(filepath.Join(r.root, e.path))
	return err == nil && stampOf(info) == e.stamp && e.stamp.time().Before(r.indexTime)
}

// write writes the .git of the tree's directory dir. The files that are
// unchanged are stamped as such, so that git need not read them all, and does
// not take one for modified because a filter such as LFS is missing.
func (w *cleanWriter) write(ctx context.Context, dir string, files gitDirFiles, index []indexEntry, unchanged func(indexEntry) bool) error {
	index = slices.Clone(index)
	for i, e := range index {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		index[i].stamp = stamp{}
		if e.mode == modeSubmodule && e.flags&flagSkipWorktree == 0 {
			if err := makeDirs(w.tree, path.Join(dir, e.path)); err != nil && !errors.Is(err, errInTheWay) {
				return err
			}
		} else if info, err := os.Lstat(filepath.Join(w.tree, dir, e.path)); err == nil && info.Mode().IsRegular() && unchanged(e) {
			index[i].stamp = stampOf(info)
		}
	}
	files.index = encodeIndex(index, files.sha256)
	files.core += "\tcheckStat = minimal\n\ttrustctime = false\n"
	gitDir := path.Join(dir, ".git")
	if err := makeDirs(w.tree, gitDir); err != nil {
		return err
	}
	w.Dirs = append(w.Dirs, gitDir)
	return files.write(filepath.Join(w.tree, gitDir))
}

var errInTheWay = errors.New("a file or a link is in the way")

// makeDirs makes a directory beneath root, never by way of a link. Nobody else
// writes to root, so a check holds until the use.
func makeDirs(root, dir string) error {
	for name := range strings.SplitSeq(dir, "/") {
		root = filepath.Join(root, name)
		if err := mkdirReadable(root); !errors.Is(err, fs.ErrExist) {
			if err != nil {
				return err
			}
		} else if info, err := os.Lstat(root); err != nil || !info.IsDir() {
			return fmt.Errorf("%q: %w", dir, errInTheWay)
		}
	}
	return nil
}
