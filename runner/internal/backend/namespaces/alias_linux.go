package namespaces

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// The alias is a link to the workspace, and not a second mount, so that every
// file keeps one real path: the gate goes by that, and so do module loaders.

// maxBesideAlias bounds the mounts that it costs to make room for the alias.
const maxBesideAlias = 256

// aliasFits reports whether the alias is in the way of nothing else.
func aliasFits(p *wire.Plan) bool {
	alias := p.Paths.Alias
	taken := slices.Concat([]string{p.Paths.Temp, "/etc"}, p.Temp)
	for _, m := range p.View.Mounts {
		if m.Source == "" {
			continue
		}
		if taken = append(taken, m.Target); osutil.Within(alias, m.Target) {
			if beside, _ := os.ReadDir(path.Dir(alias)); len(beside) > maxBesideAlias {
				return false
			}
		}
	}
	holds := func(dir string) bool { return osutil.Within(dir, alias) }
	own := append([]string{p.Paths.Workspace, "/fumehood", "/proc", "/sys"}, p.Shared...)
	return path.IsAbs(alias) && alias == path.Clean(alias) && !slices.ContainsFunc(append(taken, own...), holds) && !osutil.WithinAny(alias, own)
}

func (b *rootBuilder) addAlias() {
	alias := b.Paths.Alias
	if alias == "" {
		return
	}
	if _, err := os.Lstat(osutil.Path(b.root) + alias); err == nil {
		b.leaveOut(alias)
	}
	b.addLink(alias, b.Paths.Workspace)
}

// pinAlias makes each step of the way a mount point, which cannot be moved. In
// /tmp the command could otherwise put other files at the workspace's paths. It
// copies the mounts beneath, and so comes once those are read-only.
func (b *rootBuilder) pinAlias() {
	var way []string
	for step := b.Paths.Alias; osutil.WithinAny(path.Dir(step), b.Private()); step = path.Dir(step) {
		way = append(way, step)
	}
	for _, step := range slices.Backward(way) {
		at := osutil.Path(b.root) + step
		b.step("handing over "+step, func() error { return osutil.Ignore(os.Lchown(at, b.Owner.UID, b.Owner.GID), unix.EROFS) })
		osutil.CloseAll(b.add(step, func() (*os.File, error) { return mount.Bind(at) }))
	}
}

// leaveOut replaces the read-only directory above name by one with all its other entries.
func (b *rootBuilder) leaveOut(name string) {
	dir := path.Dir(name)
	kept := map[string]*os.File{}
	b.step("making room for "+name, func() error {
		entries, err := os.ReadDir(osutil.Path(b.root) + dir)
		for _, entry := range entries {
			if other := path.Join(dir, entry.Name()); other != name {
				m, bindErr := mount.Bind(osutil.Path(b.root) + other)
				if bindErr == nil {
					kept[other] = m
				} else if !errors.Is(bindErr, fs.ErrNotExist) {
					return fmt.Errorf("%s: %w", other, bindErr)
				}
			}
		}
		return err
	})
	b.cover(dir)
	for other, m := range kept {
		osutil.CloseAll(b.addRestricted(other, unix.MOUNT_ATTR_RDONLY, func() (*os.File, error) { return m, nil }))
	}
}
