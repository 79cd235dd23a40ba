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
	"strings"
)

// CleanGit is what a sandbox needs for git to work in the tree.
type CleanGit struct {
	Dirs []string // the .git directories, slash-separated and relative to the tree
	Env  []string // for a tree that belongs to another user than the agent
	// HasRefs says that pull/base and pull/head are there, with a merge base.
	HasRefs bool
	Gaps
}

// Gaps are what a reviewer might expect of the tree and will not find.
type Gaps struct {
	LFSPointers     []string // files that hold a pointer in place of their content
	EmptySubmodules []string
	HistoryCut      bool // whether log and blame end before the first commit
}

// WriteGit writes a .git into tree, a private copy of the files, and one into
// each submodule. It holds refs and an index, borrows its objects from h, and
// has no hooks and none of the checkout's configuration. Call it after Pack. The
// change may be nil. For a plain directory nothing is written.
func (h *History) WriteGit(ctx context.Context, tree string, change *Change) (CleanGit, error) {
	if len(h.repos) == 0 {
		return CleanGit{}, nil
	}
	clean := CleanGit{Env: configEnv([]setting{{"safe.directory", "*"}})}
	hasHead := slices.ContainsFunc(h.repos[0].files.refs, func(r ref) bool { return r.name == headRef })
	clean.HasRefs, clean.HistoryCut = hasHead && (change == nil || change.Base != ""), h.cut
	for _, r := range h.repos {
		files := r.files
		files.alternates = []string{path.Join(h.objects.Target, filepath.Base(r.objects))}
		if r.dir == "" {
			files.asText = change.shownAsText()
		}
		if err := r.writeGit(ctx, tree, files, &clean.Gaps); err != nil {
			return CleanGit{}, fmt.Errorf("writing the sandbox's .git: %w", err)
		}
		clean.Dirs = append(clean.Dirs, path.Join(r.dir, ".git"))
	}
	return clean, nil
}

// isUnchanged applies git's own test to a file of the checkout. A file written
// as late as the index may have changed again within one tick of the clock.
func (r *repository) isUnchanged(e indexEntry) bool {
	info, err := os.Lstat(filepath.Join(r.root, e.path))
	return err == nil && stampOf(info) == e.stamp && e.stamp.time().Before(r.indexTime)
}

// writeGit stamps the files that are unchanged as such, so that git need not
// read them all, and does not take one for modified because a filter such as
// LFS is missing.
func (r *shownRepo) writeGit(ctx context.Context, tree string, files gitDirFiles, gaps *Gaps) error {
	if err := makeDirs(tree, path.Join(r.dir, ".git")); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Join(tree, r.dir))
	if err != nil {
		return err
	}
	defer root.Close()
	index := make([]indexEntry, 0, len(r.index))
	for _, e := range r.index {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		unchanged := r.source == nil || r.source.isUnchanged(e)
		e.stamp = stamp{}
		switch {
		case e.flags&flagSkipWorktree != 0:
		case e.flags&flagIntentToAdd != 0:
			if e.id, err = r.storeBlob(strings.NewReader(""), 0); err != nil {
				return err
			}
		case e.mode == modeSubmodule:
			if err := makeDirs(tree, path.Join(r.dir, e.path)); err != nil && !errors.Is(err, errInTheWay) {
				return err
			}
			if r.source == nil || r.source.submodules[e.path] == nil {
				gaps.EmptySubmodules = append(gaps.EmptySubmodules, path.Join(r.dir, e.path))
			}
		case !r.has(e.id): // only staged, so perhaps not what the snapshot holds
			if e.id, err = r.storeFile(root, e.path); errors.Is(err, errNoFile) {
				continue
			} else if err != nil {
				return err
			}
		default:
			info, err := os.Lstat(filepath.Join(root.Name(), e.path))
			if err != nil || !info.Mode().IsRegular() {
				break
			}
			if unchanged {
				e.stamp = stampOf(info)
			}
			if holdsLFSPointer(root, e.path, info.Size()) {
				gaps.LFSPointers = append(gaps.LFSPointers, path.Join(r.dir, e.path))
			}
		}
		index = append(index, e)
	}
	files.index = encodeIndex(index, files.sha256)
	files.core += "\tcheckStat = minimal\n\ttrustctime = false\n"
	return files.write(filepath.Join(root.Name(), ".git"))
}

func holdsLFSPointer(root *os.Root, name string, size int64) bool {
	if size < 120 || size > 150 { // a version, a SHA-256 and a size
		return false
	}
	content, _ := root.ReadFile(name)
	return strings.HasPrefix(string(content), strings.TrimSuffix(lfsVersion, "\n"))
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
