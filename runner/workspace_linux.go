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

	"github.com/bmatcuk/doublestar/v4"
)

// Workspace is a tree that sandboxes work in, one after another or at once.
type Workspace struct {
	config WorkspaceConfig
	root   *os.Root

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
	if w.root, err = rootOn(merged); err != nil {
		return err
	}
	w.upperDir = ready.files[1]
	w.layers, err = openLayers(w.config.Tree, w.upperDir, w.config.Writable)
	return err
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
	if name = path.Clean(name); w.layers.protects(name) {
		return Violation{Path: name}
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
	return w.layers.changes(w.root, true)
}

// violations lists the forbidden changes so far, sorted by path.
func (w *Workspace) violations() ([]Violation, error) {
	if w.keeper == nil {
		return nil, nil
	}
	changes, err := w.layers.changes(w.root, false)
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
