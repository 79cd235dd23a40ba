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

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/tree"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Workspace is a tree that sandboxes work in, one after another or at once.
type Workspace struct {
	config WorkspaceConfig
	root   *os.Root
	links  func() ([]string, error) // of the tree

	// These are nil without an overlay.
	keeper        *backend.Process
	layers        *tree.Layers
	volumes       []wire.Volume
	merged        []*os.File // of each volume
	changes       *os.File   // the directory of their upper layers
	mounts, users *os.File   // the keeper's namespaces
	state         string     // where the keeper may have put the upper layers
	onDisk        bool       // it has, or into Keep

	mu   sync.Mutex
	seen map[string]Violation

	leaving sync.WaitGroup // the first processes of closed sandboxes
}

// OpenWorkspace prepares a tree for sandboxes. Close it after the last of them.
func OpenWorkspace(ctx context.Context, config WorkspaceConfig) (*Workspace, error) {
	for _, glob := range config.Writable {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("the writable glob %q is malformed", glob)
		}
	}
	dir, err := filepath.Abs(config.Tree)
	if err == nil {
		config.Tree, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	if config.Path = filepath.Clean(cmp.Or(config.Path, config.Tree)); !filepath.IsAbs(config.Path) || config.Path == "/" {
		return nil, fmt.Errorf("a workspace cannot be shown at %q", config.Path)
	}
	w := &Workspace{config: config, seen: map[string]Violation{}}
	w.links = sync.OnceValues(func() ([]string, error) {
		if config.Unguarded {
			return nil, nil
		}
		return tree.FindLinks(config.Tree, ".")
	})
	switch tier, unknown := config.Isolation.backend(); {
	case !config.Overlay && config.hasHome():
		err = errors.New("a workspace with Base, Caches, OnDisk or Keep must be an overlay")
	case !config.Overlay:
		w.root, err = os.OpenRoot(config.Tree)
	case unknown != nil:
		err = unknown
	case !tier.Traits().Mounts:
		err = config.Isolation.errNeedsMounts("an overlay")
	default:
		err = w.openOverlay(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, osutil.RemoveTree(w.state))
	}
	return w, nil
}

func (w *Workspace) openOverlay(ctx context.Context) (err error) {
	c := &w.config
	if w.volumes, err = c.volumes(); err != nil {
		return err
	}
	if c.Keep != "" {
		if c.Keep, err = filepath.Abs(c.Keep); err != nil {
			return err
		}
	}
	if w.state, err = filepath.Abs(filepath.Join(cmp.Or(c.StateDir, os.TempDir()), "overlay-"+rand.Text())); err == nil {
		w.keeper, err = c.Isolation.start(ctx, wire.RoleKeeper, nil, w.mountOverlay)
	}
	return err
}

func (w *Workspace) mountOverlay(keeper *backend.Process, _ Isolation) error {
	c := w.config
	ready, err := keeper.Call(wire.Message{Kind: wire.Build, Overlay: &wire.Overlay{
		Volumes: w.volumes, Disk: c.Disk, Owner: keeper.Owner, State: w.state, OnDisk: c.OnDisk, Keep: c.Keep,
	}})
	if err != nil {
		return err
	}
	files := ready.Files()
	w.mounts, w.users, w.changes, w.merged, w.onDisk = files[0], files[1], files[2], files[3:], ready.Yes
	if w.layers, err = tree.OpenLayers(c.Tree, w.volumes[0].Base, w.merged[0], w.changes, c.Writable); err != nil {
		return err
	}
	w.root = w.layers.Merged()
	return nil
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
	links, err := w.links()
	if err != nil {
		return err
	}
	if v, forbidden := w.layers.CheckWrite(name, w.config.Path, links); forbidden && !w.config.Unguarded {
		return Violation(v)
	}
	for i, c := range name {
		if c == '/' {
			if err = w.root.Mkdir(name[:i], 0o755); err == nil {
				err = w.giveAway(name[:i], 0o755)
			}
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	temp := path.Join(path.Dir(name), "."+rand.Text())
	err = w.root.WriteFile(temp, data, mode)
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
	if o := w.keeper.Owner; err == nil && o.Switch {
		err = w.root.Lchown(name, o.UID, o.GID)
	}
	return err
}

// Changes lists the files that differ from the tree, sorted by path.
func (w *Workspace) Changes() ([]Change, error) {
	if w.keeper == nil {
		return nil, nil
	}
	found, err := w.layers.Changes(true)
	var changes []Change
	for _, c := range found {
		changes = append(changes, Change{c.Path, ChangeKind(c.Kind), c.Mode})
	}
	return changes, err
}

// violations lists the forbidden changes so far, sorted by path.
func (w *Workspace) violations() (_ []Violation, err error) {
	var found []wire.Violation
	if w.keeper != nil && !w.config.Unguarded {
		found, err = w.layers.Violations()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	all := maps.Clone(w.seen)
	for _, v := range found {
		if all[v.Path].Path == "" {
			all[v.Path] = Violation(v)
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

// lend returns the descriptors from which init builds the plan's volumes, and
// those among them that are to be closed afterwards.
func (w *Workspace) lend(p *wire.Plan) (files, borrowed []*os.File, err error) {
	dirs := slices.Concat(w.merged[:1+len(p.Shared)], []*os.File{w.changes})[:p.Lent()]
	if !w.keeper.OwnUsers {
		return slices.Concat([]*os.File{w.changes}, dirs, []*os.File{w.mounts}), nil, nil
	}
	for _, dir := range dirs { // init cannot join the keeper's user namespace
		m, err := mount.Borrow(w.users, w.mounts, dir)
		if err != nil {
			return nil, borrowed, err
		}
		borrowed = append(borrowed, m)
	}
	return append([]*os.File{w.changes}, borrowed...), borrowed, nil
}

// Close discards the workspace's changes, unless they are in Keep.
func (w *Workspace) Close() error {
	defer w.leaving.Wait()
	if w.keeper != nil {
		w.keeper.Close()
		osutil.CloseAll(append(w.merged, w.changes, w.mounts, w.users)...)
		w.layers.Close()
	}
	return errors.Join(w.root.Close(), osutil.RemoveTree(w.state))
}
