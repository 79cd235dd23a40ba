package runner

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/tree"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Freeze closes an overlay, whose sandboxes must be closed, and returns what they
// made. Changes to the tree's files are dropped, as are special files and what
// leaveOut names. The layer lies in StateDir: close it after its last use.
func (w *Workspace) Freeze(leaveOut Filter) (*Layer, error) {
	l, err := w.freeze(leaveOut)
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("freezing the overlay: %w", err), l.Close())
	}
	return l, nil
}

func (w *Workspace) freeze(leaveOut Filter) (l *Layer, err error) {
	if l = new(Layer); w.keeper == nil || w.config.Base != nil || w.config.Keep != "" {
		return l, errors.New("only an overlay without Base and Keep can be frozen")
	}
	w.leaving.Wait()
	if err := l.prune(w, leaveOut); err != nil {
		return l, err
	}
	if l.dir = w.state + "-frozen"; w.onDisk {
		err = os.Rename(filepath.Join(w.state, wire.ChangesDir), l.dir)
	} else {
		owner := w.keeper.Owner
		owner.Switch = owner.Switch && owner.UID != os.Geteuid()
		err = tree.Copy(osutil.Path(w.changes), l.dir, owner, w.config.Disk)
	}
	if err != nil {
		return l, osutil.Cause(err)
	}
	return l, os.Chmod(l.dir, 0o700)
}

func (l *Layer) prune(w *Workspace, leaveOut Filter) error {
	for _, v := range w.volumes[:min(2, len(w.volumes))] { // a cache may lose files too
		inHome := v.Name == wire.HomeVolume
		p := tree.Pruning{Upper: filepath.Join(osutil.Path(w.changes), v.Name), Tree: v.Source, LeaveOut: func(name string, kind fs.FileMode) bool {
			file := NewFile{inHome, name, kind}
			blocksCache := !kind.IsDir() && slices.ContainsFunc(v.Points, func(point string) bool { return strings.HasPrefix(point+"/", name+"/") })
			out := blocksCache || leaveOut != nil && leaveOut(file)
			if out {
				l.LeftOut = append(l.LeftOut, file)
			}
			return out
		}}
		if err := p.Run(); err != nil {
			return osutil.Cause(err)
		}
		l.Changed = append(l.Changed, p.Changed...)
	}
	return nil
}

// volume returns the directory of one, or nothing if the layer lacks it.
func (l *Layer) volume(name string) string {
	if l == nil {
		return ""
	}
	dir := filepath.Join(l.dir, name)
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return dir
}

// Close removes the layer.
func (l *Layer) Close() error { return osutil.RemoveTree(l.dir) }

// RemoveKept removes a directory that [WorkspaceConfig.Keep] named, or any other
// in which commands may have left directories that are closed to their owner.
func RemoveKept(dir string) error { return osutil.RemoveTree(dir) }

// volumes lists the overlays to mount: the tree's, then HOME's and the caches', if any.
func (c WorkspaceConfig) volumes() ([]wire.Volume, error) {
	volumes := []wire.Volume{{Name: wire.WorkspaceVolume, Source: c.Tree}}
	if c.hasHome() {
		volumes = append(volumes, wire.Volume{Name: wire.HomeVolume, Target: "."})
	}
	if len(c.Caches) > MaxCaches {
		return nil, fmt.Errorf("a workspace takes at most %d caches", MaxCaches)
	}
	for _, cache := range c.Caches {
		v, err := cache.volume()
		if err != nil {
			return nil, fmt.Errorf("cannot show the cache %s: %w", cache.Source, err)
		}
		if !filepath.IsAbs(v.Target) {
			volumes[1].Points = append(volumes[1].Points, v.Target)
		}
		volumes = append(volumes, v)
	}
	for i, v := range volumes {
		volumes[i].Base = c.Base.volume(v.Name)
	}
	if c.ScratchCopy {
		volumes = append(volumes, wire.Volume{Name: "scratch", Source: c.Tree, Base: volumes[0].Base, Target: ScratchCopyPath})
	}
	return volumes, nil
}

func (c WorkspaceConfig) hasHome() bool {
	return c.Base != nil || len(c.Caches) > 0 || c.Keep != "" || c.OnDisk || c.ScratchCopy
}

func (c Cache) volume() (wire.Volume, error) {
	source, _, err := newResolver().resolve(c.Source)
	if err != nil {
		return wire.Volume{}, osutil.Cause(err)
	}
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return wire.Volume{}, errors.New("it is no directory")
	}
	target := filepath.Clean(cmp.Or(c.Target, c.Source))
	if !filepath.IsAbs(target) && (target == "." || !filepath.IsLocal(target)) || isSandboxOwn(target) {
		return wire.Volume{}, fmt.Errorf("the sandbox has its own %s", target)
	}
	// Named for its place, so that it finds its changes in a Base or Keep.
	return wire.Volume{Name: fmt.Sprintf("cache-%.8x", sha256.Sum256([]byte(target))), Source: source, Target: target}, nil
}

func isSandboxOwn(path string) bool {
	return osutil.WithinAny(path, []string{"/proc", "/dev", "/fumehood"}) || slices.Contains([]string{"/", "/tmp", "/etc", "/home"}, path)
}
