package namespaces

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

const hostname = "fumehood"

// rootBuilder makes a sandbox's root from nothing. The first error sticks.
type rootBuilder struct {
	*wire.Plan
	root   *os.File
	disk   *os.File // the file system behind all that is writable and private
	outbox *os.File
	sealed []*os.File // mounts that become read-only once all is attached
	err    error
}

// buildRoot prepares the root. The overlay is nil for a read-only tree.
func buildRoot(p *wire.Plan, overlay *os.File, shared []*os.File) (*rootBuilder, error) {
	root, err := mount.TakeNamespace(func() (*os.File, error) { return mount.New("tmpfs", mount.Plain, "mode=0755") })
	if err != nil {
		return nil, err
	}
	b := &rootBuilder{Plan: p, root: root, sealed: []*os.File{root}}
	b.addWritable()
	b.addProc()
	b.addDev()
	b.addEtc()
	b.addView(overlay, shared)
	b.addAlias()
	b.step("detaching the disk", func() error {
		// It leaves with the host's root. An unmount of its own would wait for the kernel once more.
		return errors.Join(unix.MoveMount(int(b.disk.Fd()), "", unix.AT_FDCWD, "/dev", unix.MOVE_MOUNT_F_EMPTY_PATH), unix.Unlinkat(int(root.Fd()), ".disk", unix.AT_REMOVEDIR))
	})
	for _, m := range b.sealed {
		b.step("making the root read-only", func() error { return mount.Restrict(m, mount.ReadOnly, 0) })
	}
	b.pinAlias()
	return b, b.err
}

// enter makes the root that of every process in the mount namespace.
func (b *rootBuilder) enter() error {
	b.step("entering the root", func() error {
		if err := unix.Fchdir(int(b.root.Fd())); err != nil {
			return err
		}
		return unix.PivotRoot(".", ".")
	})
	b.step("leaving the host's root", func() error { return unix.Unmount(".", unix.MNT_DETACH) })
	b.step("going to the top", func() error { return unix.Chdir("/") })
	return b.err
}

func (b *rootBuilder) step(what string, do func() error) {
	if b.err == nil {
		if err := do(); err != nil {
			b.err = fmt.Errorf("%s: %w", what, osutil.Cause(err))
		}
	}
}

// add attaches at target the mount that create returns.
func (b *rootBuilder) add(target string, create func() (*os.File, error)) (m *os.File) {
	b.step("setting up "+target, func() (err error) {
		if m, err = create(); err != nil {
			return err
		}
		return mount.Attach(b.root, target, m)
	})
	return m
}

func (b *rootBuilder) addHost(source, target string, attributes uint64) {
	osutil.CloseAll(b.addRestricted(target, attributes, func() (*os.File, error) { return mount.Bind(source) }))
}

// addRestricted is add for a copy of other mounts, which has their attributes.
func (b *rootBuilder) addRestricted(target string, attributes uint64, create func() (*os.File, error)) *os.File {
	m := b.add(target, create)
	b.step("restricting "+target, func() error { return mount.Restrict(m, attributes, unix.AT_RECURSIVE) })
	return m
}

func (b *rootBuilder) addLink(name, target string) {
	b.step("linking "+name, func() error { return mount.Link(b.root, name, target) })
}

// addPrivate attaches a new directory of the disk at target.
func (b *rootBuilder) addPrivate(target string, mode uint32) {
	osutil.CloseAll(b.add(target, func() (*os.File, error) {
		dir, err := os.MkdirTemp(osutil.Path(b.disk), "")
		if err != nil {
			return nil, err
		}
		if err := errors.Join(unix.Chmod(dir, mode), os.Chown(dir, b.Owner.UID, b.Owner.GID)); err != nil {
			return nil, err
		}
		return mount.Bind(dir)
	}))
}

func (b *rootBuilder) addWritable() {
	b.disk = b.add("/.disk", func() (*os.File, error) { return mount.Tmpfs(b.Limits.Disk, b.Owner) })
	for _, dir := range append([]string{b.Paths.Temp}, b.Temp...) {
		b.addPrivate(dir, 0o1777)
	}
	if len(b.Shared) == 0 {
		b.addPrivate(b.Paths.Home, 0o700)
	}
	if b.OutboxSize > 0 {
		b.outbox = b.add(b.Paths.Outbox, func() (*os.File, error) { return mount.Tmpfs(b.OutboxSize, b.Owner) })
	}
}

// addProc mounts /proc read-only. Were it writable, a process could rewrite
// another's arguments through /proc/PID/mem after the gate has read them.
func (b *rootBuilder) addProc() {
	osutil.CloseAll(b.add("/proc", func() (*os.File, error) { return mount.New("proc", mount.ReadOnly|unix.MOUNT_ATTR_NOEXEC) }))
	for _, ofTheHost := range []string{"/proc/cmdline", "/proc/keys"} {
		if _, err := os.Stat(ofTheHost); err == nil {
			b.addHost("/dev/null", ofTheHost, deviceMount)
		}
	}
}

const deviceMount = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC

func (b *rootBuilder) addDev() {
	for _, device := range backend.Devices {
		b.addHost(device, device, deviceMount)
	}
	if b.Device != "" {
		b.addDevice(b.Device)
	}
	osutil.CloseAll(b.add("/dev/pts", func() (*os.File, error) {
		return mount.New("devpts", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC, "ptmxmode=0666", "mode=0620", "max=256")
	}))
	for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		b.addLink("/dev/"+name, target)
	}
}

// addDevice shows one that may be closed to the command's user. The host's root
// can make that user a node of their own, and so needs no chmod on the host.
func (b *rootBuilder) addDevice(name string) {
	var host unix.Stat_t
	if err := unix.Stat(name, &host); err != nil || !b.Owner.Switch {
		b.addHost(name, name, deviceMount)
		return
	}
	nodes := b.add("/dev/.nodes", func() (*os.File, error) { return mount.New("tmpfs", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC) })
	defer osutil.CloseAll(nodes)
	source := osutil.Path(nodes) + "/node"
	if b.err != nil || errors.Join(unix.Mknod(source, unix.S_IFCHR|0o600, int(host.Rdev)), os.Chown(source, b.Owner.UID, b.Owner.GID)) != nil {
		source = name
	}
	b.addHost(source, name, deviceMount)
	b.sealed = append(b.sealed, b.add("/dev/.nodes", func() (*os.File, error) { return mount.New("tmpfs", mount.Plain) }))
}

// addEtc writes the files that would otherwise tell of the host's users and network.
func (b *rootBuilder) addEtc() {
	b.step("making /etc", func() error { return unix.Mkdirat(int(b.root.Fd()), "etc", 0o755) })
	for name, content := range map[string]string{
		"passwd":        fmt.Sprintf("agent:x:%d:%d::%s:/bin/bash\nroot:x:0:0::/:/bin/false\nnobody:x:65534:65534::/:/bin/false\n", b.Owner.UID, b.Owner.GID, b.Paths.Home),
		"group":         fmt.Sprintf("agent:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", b.Owner.GID),
		"hosts":         "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
		"hostname":      hostname + "\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	} {
		b.step("writing /etc/"+name, func() error { return os.WriteFile(osutil.Path(b.root)+"/etc/"+name, []byte(content), 0o644) })
	}
}

// addView attaches the host's paths and the workspace, outer ones first.
func (b *rootBuilder) addView(overlay *os.File, shared []*os.File) {
	type entry struct {
		target string
		add    func()
	}
	var entries []entry
	shown := []string{b.Paths.Workspace}
	for _, m := range b.View.Mounts {
		shown = append(shown, m.Target)
		if m.Source == "" { // beneath whatever else is meant for that path
			entries = slices.Insert(entries, 0, entry{m.Target, func() { b.cover(m.Target) }})
		} else {
			entries = append(entries, entry{m.Target, func() { b.addHost(m.Source, m.Target, mount.ReadOnly) }})
		}
	}
	entries = append(entries, entry{b.Paths.Workspace, func() { b.addWorkspace(overlay) }})
	for i, target := range b.Shared {
		if target != b.Paths.Home {
			shown = append(shown, target)
		}
		entries = append(entries, entry{target, func() { b.addRestricted(target, mount.Plain, func() (*os.File, error) { return shared[i], nil }) }})
	}
	if b.ChangesAt != "" && overlay != nil {
		entries = append(entries, entry{b.ChangesAt, func() {
			b.addRestricted(b.ChangesAt, mount.ReadOnly, func() (*os.File, error) { return shared[len(b.Shared)], nil })
		}})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.target, b.target) })
	for _, e := range entries {
		e.add()
	}
	for _, name := range slices.Sorted(maps.Keys(b.View.Links)) {
		if !osutil.WithinAny(name, shown) {
			b.addLink(name, b.View.Links[name])
		}
	}
}

// cover hides what is at target, if a cover further up has not done so.
func (b *rootBuilder) cover(target string) {
	info, err := os.Lstat(osutil.Path(b.root) + target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && !info.IsDir():
		b.addHost("/dev/null", target, deviceMount)
	default:
		b.sealed = append(b.sealed, b.add(target, func() (*os.File, error) { return mount.New("tmpfs", mount.Plain, "mode=0755") }))
	}
}

// maxKeptInScratch bounds the mounts that one scratch directory costs.
const maxKeptInScratch = 256

func (b *rootBuilder) addWorkspace(overlay *os.File) {
	if overlay != nil {
		attributes := uint64(mount.Plain)
		if b.ReadOnly {
			attributes = mount.ReadOnly
		}
		b.addRestricted(b.Paths.Workspace, attributes, func() (*os.File, error) { return overlay, nil })
	} else {
		b.addHost(b.Tree, b.Paths.Workspace, mount.ReadOnly)
	}
	for _, dir := range slices.Sorted(slices.Values(b.Scratch)) {
		b.addPrivate(path.Join(b.Paths.Workspace, dir), 0o755)
		// A pull request must not hide a file by putting it here.
		kept, _ := os.ReadDir(path.Join(b.Tree, dir))
		if b.err == nil && len(kept) > maxKeptInScratch {
			b.err = fmt.Errorf("the scratch directory %q holds over %d files of the tree; use an overlay instead", dir, maxKeptInScratch)
		}
		for _, entry := range kept {
			b.addHost(path.Join(b.Tree, dir, entry.Name()), path.Join(b.Paths.Workspace, dir, entry.Name()), mount.ReadOnly)
		}
	}
}
