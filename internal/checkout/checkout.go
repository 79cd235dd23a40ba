// Package checkout decides which files and commits are under review, and
// writes the clean .git that the agent gets with them.
//
// The checkout is untrusted, and its git configuration can name programs. So
// git runs in it only to read commits, and an index or refs of an unusual form,
// with every such program switched off. All else happens in a private repository
// that borrows the checkout's objects and nothing more.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/trust"
)

// Options say what to review.
type Options struct {
	// Boundary has the directory: a repository's working tree, a directory
	// within one, or any other.
	Boundary *trust.Boundary
	// WorkDir is a private directory, which the caller removes afterwards.
	// Only a pull request needs one.
	WorkDir string
	// PullRequest is nil to review Dir as it is.
	PullRequest *PullRequest
}

// PullRequest names commits by their full ids, so that a push changes nothing.
type PullRequest struct {
	Head, Base string
	// Trusted is the commit that the operator's files are read from.
	Trusted string
	// Merge is GitHub's own merge of Head, if the event names one. No other
	// merge stands in for Head: anyone can push a commit that has the same
	// parents and other files.
	Merge string
	// CloneURL and Token are for fetching what the checkout lacks.
	CloneURL, Token string
}

// Checkout is the tree under review. Call Files before WriteGit. The other
// methods may be called at any time, also concurrently.
type Checkout struct {
	// Dir is the root of the tree. It is in WorkDir, and filled by Files, if
	// the checkout does not hold the pull request.
	Dir string
	// Subdir is the slash-separated path from the root to Boundary.Dir, or "".
	Subdir string
	// Commit is the commit that the tree was checked out from, if any.
	Commit string
	// Notes tell the user, after Files, of whatever may surprise them.
	Notes []string

	root    string // of the user's checkout, with links resolved
	workDir string
	git     func() (*gitProgram, error)
	local   *repository // nil in a plain directory
	pr      *PullRequest
	laidOut bool // whether the tree comes from pr.Head rather than from root

	localBase string // set by FindBase

	mu       sync.Mutex
	private  *privateRepo // made on first use
	head     []indexEntry // pr.Head's files, once listed
	lineMaps map[fileAt]lineMap
	renames  map[string]map[string]string // by commit, then by the path there
}

// Open finds the tree to review. It is the checkout if there is no pull
// request, or if the checkout is at its head or its merge commit. Otherwise it
// is the head itself, which Files fetches if need be.
func Open(ctx context.Context, opts Options) (*Checkout, error) {
	c := &Checkout{root: opts.Boundary.Dir, pr: opts.PullRequest, lineMaps: map[fileAt]lineMap{}, renames: map[string]map[string]string{}}
	if opts.WorkDir != "" {
		if err := os.MkdirAll(opts.WorkDir, 0o700); err != nil {
			return nil, err
		}
		c.workDir = trust.Real(opts.WorkDir)
	}
	c.git = sync.OnceValues(func() (*gitProgram, error) { return findGit(opts.Boundary) })
	if err := c.openLocal(ctx, c.root); err != nil {
		return nil, err
	}
	c.Dir = c.root
	if c.pr != nil {
		if err := c.choosePullRequestTree(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Checkout) openLocal(ctx context.Context, dir string) error {
	at, found, err := locate(dir)
	if err != nil || !found {
		return err
	}
	c.root = at.root
	git, err := c.git()
	if err != nil {
		return err
	}
	repo, err := openRepository(ctx, git, at)
	if err != nil {
		return err
	}
	subdir, _ := relativeTo(at.root, dir)
	tracked := func(e indexEntry) bool { return strings.HasPrefix(e.path, subdir+"/") }
	switch {
	case subdir == "" || slices.ContainsFunc(repo.index, tracked):
		c.Subdir = subdir
	case c.pr == nil:
		// A repository that tracks nothing here, such as one of dotfiles in the
		// home directory, is not what the user meant.
		c.root = dir
		return nil
	}
	c.local, c.Commit = repo, repo.head
	return nil
}

func (c *Checkout) choosePullRequestTree(ctx context.Context) error {
	if !isObjectID(c.pr.Head) || !isObjectID(c.pr.Base) {
		return errors.New("the pull request's head and base must be full commit ids")
	}
	if c.workDir == "" {
		return errors.New("a pull request needs a work directory")
	}
	held := c.Commit == c.pr.Head
	if !held && c.Commit != "" && c.Commit == c.pr.Merge {
		parents, err := c.local.parents(ctx, c.Commit)
		if err != nil {
			return err
		}
		held = len(parents) == 2 && parents[1] == c.pr.Head
	}
	// Without an index, as after "clone --no-checkout", HEAD says nothing of the files.
	if !held || len(c.local.index) == 0 {
		c.laidOut, c.Commit, c.Dir = true, c.pr.Head, filepath.Join(c.workDir, "head")
	}
	return nil
}

// Files returns the slash-separated paths, beneath Dir, of the files to review:
// those that git tracks, in submodules too, and the untracked ones that the
// include globs match. In a plain directory they are all files. A tracked file
// that was deleted is still listed.
func (c *Checkout) Files(ctx context.Context, include []string) ([]string, error) {
	if c.local == nil && !c.laidOut {
		return c.walk(ctx, func(string, bool) bool { return true })
	}
	included, err := c.included(ctx, include)
	if err != nil {
		return nil, err
	}
	if c.laidOut {
		return c.layOutHead(ctx, included)
	}
	tracked, err := c.local.files(ctx, 0)
	if err != nil {
		return nil, err
	}
	if len(tracked)+len(included) == 0 {
		c.notef(`git tracks no file in %s; "git add" them, or name them with include`, c.root)
	}
	return append(tracked, included...), nil
}

func (c *Checkout) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// realDir returns the absolute path of a directory, with links resolved.
func realDir(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("the directory %s does not exist", dir)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	return path, nil
}

// relativeTo returns path's slash-separated path within root, "" for root.
func relativeTo(root, path string) (rel string, inside bool) {
	rel, err := filepath.Rel(root, path)
	switch {
	case err != nil || !filepath.IsLocal(rel):
		return "", false
	case rel == ".":
		return "", true
	}
	return filepath.ToSlash(rel), true
}

// isObjectID reports whether s is a full SHA-1 or SHA-256 id, and so can be
// neither an option nor the name of a ref.
func isObjectID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
