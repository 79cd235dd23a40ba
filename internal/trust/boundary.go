// Package trust decides where the pull request's files begin.
//
// A pull request chooses every name beneath its checkout: it can turn any
// directory there into a link, a submodule or a file. So [Find] settles the
// boundary once, from what no commit can change: the runner's workspace, and
// the .git entries on the way to the checkout. Every path that an operator
// gives then goes through [Boundary.Locate], and comes back as a [Path] that
// knows its side. Beneath the boundary no link is followed.
//
// The guarantee is against what a commit or a finished build left on disk. A
// process that runs unconfined beside the supervisor needs none of this to do harm.
package trust

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Config is what the boundary is found from.
type Config struct {
	// Dir is the checkout, or a directory in it, as the operator wrote it.
	Dir string
	// Workspace is the runner's directory for this repository, if there is one.
	Workspace string
	// Guess says that Dir is merely where the command was started. If it is in
	// no repository and no workspace, nothing is the pull request's.
	Guess bool
	// Tracks reports whether the repository at root has a say in the
	// slash-separated name: whether its index holds that name, one beneath it,
	// or a submodule above it.
	Tracks func(root, name string) (bool, error)
}

// Boundary tells the host's files from the pull request's. The zero value has
// nothing on the pull request's side.
type Boundary struct {
	// Dir is Config.Dir, absolute and free of links.
	Dir string

	roots  []string // of the untrusted trees, the innermost first
	tracks func(root, name string) (bool, error)
}

// Around returns the boundary of trees whose roots are known.
func Around(roots ...string) *Boundary {
	b := &Boundary{}
	for _, root := range roots {
		b.add(root)
	}
	return b
}

// Find returns the boundary around the checkout that c.Dir lies in.
func Find(c Config) (*Boundary, error) {
	if c.Workspace != "" {
		c.Workspace = Real(c.Workspace)
	}
	if err := checkWorkingDirectory(c.Workspace); err != nil {
		return nil, err
	}
	dir, root, err := c.descend()
	if err != nil {
		return nil, err
	}
	// A repository of dotfiles holds the whole home directory, and is no checkout.
	if home, _ := os.UserHomeDir(); root != "" && root != dir && root != c.Workspace && Within(Real(home), root) {
		if tracked, err := c.Tracks(root, nameIn(root, dir)); err == nil && !tracked {
			root = ""
		}
	}
	if root == "" && !c.Guess {
		root = dir
	}
	b := &Boundary{Dir: dir, tracks: c.Tracks}
	b.add(root)
	if root != c.Workspace && isRepository(c.Workspace) {
		b.add(c.Workspace) // with two checkouts, either may be the pull request
	}
	return b, nil
}

func (b *Boundary) add(root string) {
	if root != "" && filepath.Dir(root) != root { // "/" would leave the host no side
		b.roots = append(b.roots, Real(root))
	}
}

// Roots returns the directories at which the pull request's side begins.
func (b *Boundary) Roots() []string { return b.roots }

// descend follows c.Dir from the top, and returns it with the root of the
// checkout that holds it, or "". A link or a repository on the way is the
// operator's only if the checkout above it did not put it there.
func (c Config) descend() (dir, root string, err error) {
	abs, err := filepath.Abs(c.Dir)
	if err != nil {
		return "", "", err
	}
	committed := func(path string) (bool, error) {
		if !isRepository(root) {
			return false, nil
		}
		return c.Tracks(root, nameIn(root, path))
	}
	w := newWalker(abs)
	for w.more() {
		if !Within(w.at, root) {
			root = ""
		}
		next := w.next()
		info, err := os.Lstat(next)
		switch {
		case isAbsent(err):
			return "", "", fmt.Errorf("the directory %s does not exist", c.Dir)
		case err != nil:
			return "", "", err
		case root != "" && filepath.Base(next) == ".git":
			return "", "", fmt.Errorf("%s lies in git's own directory; name a directory of the checkout", c.Dir)
		case isLink(info):
			if planted, err := committed(next); err != nil {
				return "", "", err
			} else if planted || Within(next, c.Workspace) {
				return "", "", linkError(next)
			}
			if err := w.follow(next); err != nil {
				return "", "", err
			}
			continue
		case !info.IsDir():
			return "", "", fmt.Errorf("%s is not a directory", next)
		}
		if w.at = next; next == c.Workspace {
			root = next
		} else if isRepository(next) {
			if submodule, err := committed(next); err != nil {
				return "", "", err
			} else if !submodule {
				root = next
			}
		}
	}
	if !Within(w.at, root) {
		root = ""
	}
	return w.at, root, nil
}

// checkWorkingDirectory refuses a process that a link led out of the workspace.
// The runner follows a step's working-directory before the step starts, so the
// link can only be found from its other end.
func checkWorkingDirectory(workspace string) error {
	cwd := Real(".")
	if workspace == "" || Within(cwd, workspace) {
		return nil
	}
	return filepath.WalkDir(workspace, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink && Within(cwd, Real(path)) {
			return fmt.Errorf("this step runs outside the workspace, in %s, where the checkout's link %s leads; set working-directory to a real directory of the checkout", cwd, nameIn(workspace, path))
		}
		return nil // what cannot be read was not checked out by this user
	})
}

// isRepository can be believed, since git checks out no path named .git.
func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return dir != "" && err == nil
}

// nameIn returns the slash-separated name of path in root, which holds it.
func nameIn(root, path string) string {
	name, _ := filepath.Rel(root, path)
	return filepath.ToSlash(name)
}
