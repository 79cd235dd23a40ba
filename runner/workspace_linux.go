package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// Workspace is a tree that sandboxes work in, one after another or at once.
type Workspace struct {
	config WorkspaceConfig
	root   *os.Root
	links  func() ([]string, error) // of the tree

	// These are nil without an overlay.
	keeper   *helper
	upperDir *os.File
	layers   *layers

	mu   sync.Mutex // guards the keeper's link too
	seen map[string]Violation
}

// OpenWorkspace prepares a tree for sandboxes. Close it after the last of them.
func OpenWorkspace(ctx context.Context, config WorkspaceConfig) (*Workspace, error) {
	for _, glob := range config.Writable {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("the writable glob %q is malformed", glob)
		}
	}
	tree, err := filepath.Abs(config.Tree)
	if err == nil {
		config.Tree, err = filepath.EvalSymlinks(tree)
	}
	if err != nil {
		return nil, err
	}
	if config.Path = filepath.Clean(cmp.Or(config.Path, config.Tree)); !filepath.IsAbs(config.Path) || config.Path == "/" {
		return nil, fmt.Errorf("a workspace cannot be shown at %q", config.Path)
	}
	w := &Workspace{config: config, seen: map[string]Violation{}}
	w.links = sync.OnceValues(func() ([]string, error) { return findLinks(config.Tree, ".") })
	switch {
	case !config.Overlay:
		w.root, err = os.OpenRoot(config.Tree)
	case config.Isolation == Landlock:
		err = errNeedsMounts("an overlay")
	default:
		w.keeper, err = withHelper(ctx, config.Isolation, roleOverlay, nil, w.mountOverlay)
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Workspace) mountOverlay(keeper *helper) error {
	ready, err := keeper.call(message{Kind: msgBuild, Overlay: &overlayPlan{w.config.Tree, w.config.Disk, keeper.owner}})
	if err != nil {
		return err
	}
	merged := ready.files[0]
	defer merged.Close()
	w.upperDir = ready.files[1]
	if w.layers, err = openLayers(w.config.Tree, merged, w.upperDir, w.config.Writable); err != nil {
		return err
	}
	w.root = w.layers.merged
	return nil
}

// mount returns a detached mount of the overlay, for one sandbox.
func (w *Workspace) mount(readOnly bool) (*os.File, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ready, err := w.keeper.call(message{Kind: msgMount, ReadOnly: readOnly})
	if err != nil {
		return nil, fmt.Errorf("mounting the overlay: %w", err)
	}
	return ready.files[0], nil
}

// Root returns the workspace as sandboxes see it, for reading.
func (w *Workspace) Root() *os.Root { return w.root }

// WriteFile atomically creates or replaces a file in an overlay. For a file of
// the tree that may not change, the error is a [Violation] and nothing happens.
func (w *Workspace) WriteFile(name string, data []byte, mode fs.FileMode) error {
	if w.keeper == nil {
		return errors.New("the workspace is read-only")
	}
	name = path.Clean(name)
	if err := w.checkWritable(name); err != nil {
		return err
	}
	for i, c := range name {
		if c == '/' {
			if err := w.root.Mkdir(name[:i], 0o755); !errors.Is(err, fs.ErrExist) {
				if err := cmp.Or(err, w.giveAway(name[:i], 0o755)); err != nil {
					return err
				}
			}
		}
	}
	temp := path.Join(path.Dir(name), "."+rand.Text())
	err := w.root.WriteFile(temp, data, mode)
	if err == nil {
		err = w.giveAway(temp, mode)
	}
	if err == nil {
		err = w.root.Rename(temp, name)
	}
	if err != nil {
		_ = w.root.Remove(temp)
	}
	return err
}

// checkWritable refuses a write that would change the tree's file name, or one of its links.
func (w *Workspace) checkWritable(name string) error {
	if w.layers.protects(name) {
		return Violation{Path: name}
	}
	links, err := w.links()
	if err != nil {
		return err
	}
	noLink := func(string) (string, error) { return "", syscall.EINVAL }
	_, absent := w.layers.lower.Lstat(name)
	if v, ok := newAliases(w.config.Path, w.layers.lower, links, w.config.Writable, noLink).changedWith(name, absent != nil); ok {
		return v
	}
	return nil
}

// giveAway makes a new file what it would be had a command made it.
func (w *Workspace) giveAway(name string, mode fs.FileMode) error {
	err := w.root.Chmod(name, mode)
	if o := w.keeper.owner; err == nil && o.Switch {
		err = w.root.Lchown(name, o.UID, o.GID)
	}
	return err
}

// Changes lists the files that differ from the tree, sorted by path.
func (w *Workspace) Changes() ([]Change, error) {
	if w.keeper == nil {
		return nil, nil
	}
	return w.layers.changes(true)
}

// violations lists the forbidden changes so far, sorted by path.
func (w *Workspace) violations() (_ []Violation, err error) {
	var changes []Change
	if w.keeper != nil {
		changes, err = w.layers.changes(false)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	all := maps.Clone(w.seen)
	for _, change := range changes {
		if v, forbidden := w.layers.judge(change); forbidden && all[v.Path].Path == "" {
			all[v.Path] = v
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Violation) int { return strings.Compare(a.Path, b.Path) }), err
}

// remember keeps a violation, even one that is undone later, and reports whether it is new.
func (w *Workspace) remember(v Violation) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, known := w.seen[v.Path]
	if !known {
		w.seen[v.Path] = v
	}
	return !known
}

// Close discards the workspace's changes.
func (w *Workspace) Close() error {
	if w.keeper != nil {
		w.keeper.close()
		closeAll(w.upperDir)
		w.layers.close()
	}
	return w.root.Close()
}
