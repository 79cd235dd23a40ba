package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const hostname = "fumehood"

// rootBuilder makes a sandbox's root from nothing. The first error sticks.
type rootBuilder struct {
	*plan
	root   *os.File
	disk   *os.File // the file system behind all that is writable and private
	outbox *os.File
	sealed []*os.File // mounts that become read-only once all is attached
	err    error
}

// buildRoot prepares the root. The overlay is nil for a read-only tree.
func buildRoot(p *plan, overlay *os.File) (*rootBuilder, error) {
	root, err := takeMountNamespace(func() (*os.File, error) { return newMount("tmpfs", plainMount, "mode=0755") })
	if err != nil {
		return nil, err
	}
	b := &rootBuilder{plan: p, root: root, sealed: []*os.File{root}}
	b.addWritable()
	b.addProc()
	b.addDev()
	b.addEtc()
	b.addView(overlay)
	b.step("detaching the disk", func() error {
		return errors.Join(unix.Unmount(fdPath(b.disk), unix.MNT_DETACH), unix.Unlinkat(int(root.Fd()), ".disk", unix.AT_REMOVEDIR))
	})
	for _, mount := range b.sealed {
		b.step("making the root read-only", func() error { return restrictMount(mount, readOnlyMount, 0) })
	}
	return b, b.err
}

// enter makes the root that of every process in the mount namespace.
func (b *rootBuilder) enter() error {
	b.step("entering the root", func() error {
		return cmp.Or(unix.Fchdir(int(b.root.Fd())), unix.PivotRoot(".", "."))
	})
	b.step("leaving the host's root", func() error { return cmp.Or(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/")) })
	return b.err
}

func (b *rootBuilder) step(what string, do func() error) {
	if b.err == nil {
		if err := do(); err != nil {
			b.err = fmt.Errorf("%s: %w", what, cause(err))
		}
	}
}

// add attaches at target the mount that create returns.
func (b *rootBuilder) add(target string, create func() (*os.File, error)) (mount *os.File) {
	b.step("setting up "+target, func() (err error) {
		if mount, err = create(); err != nil {
			return err
		}
		return attach(b.root, target, mount)
	})
	return mount
}

func (b *rootBuilder) addHost(source, target string, attributes uint64) {
	closeAll(b.add(target, func() (*os.File, error) { return bind(unix.AT_FDCWD, source, attributes) }))
}

func (b *rootBuilder) addLink(name, target string) {
	b.step("linking "+name, func() error {
		parent, err := mountPoint(b.root, path.Dir(name), true)
		if err != nil {
			return err
		}
		defer parent.Close()
		return unix.Symlinkat(target, int(parent.Fd()), path.Base(name))
	})
}

// addPrivate attaches a new directory of the disk at target.
func (b *rootBuilder) addPrivate(target string, mode uint32) {
	closeAll(b.add(target, func() (*os.File, error) {
		dir, err := os.MkdirTemp(fdPath(b.disk), "")
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(unix.Chmod(dir, mode), os.Chown(dir, b.Owner.UID, b.Owner.GID)); err != nil {
			return nil, err
		}
		return bind(unix.AT_FDCWD, dir, plainMount)
	}))
}

func (b *rootBuilder) addWritable() {
	b.disk = b.add("/.disk", func() (*os.File, error) { return newTmpfs(b.Limits.Disk, b.Owner) })
	b.addPrivate(b.Paths.Temp, 0o1777)
	b.addPrivate("/var/tmp", 0o1777)
	b.addPrivate("/dev/shm", 0o1777)
	b.addPrivate(b.Paths.Home, 0o700)
	if b.OutboxSize > 0 {
		b.outbox = b.add(b.Paths.Outbox, func() (*os.File, error) { return newTmpfs(b.OutboxSize, b.Owner) })
	}
}

// addProc mounts /proc read-only. Were it writable, a process could rewrite
// another's arguments through /proc/PID/mem after the gate has read them.
func (b *rootBuilder) addProc() {
	closeAll(b.add("/proc", func() (*os.File, error) { return newMount("proc", readOnlyMount|unix.MOUNT_ATTR_NOEXEC) }))
	for _, ofTheHost := range []string{"/proc/cmdline", "/proc/keys"} {
		if _, err := os.Stat(ofTheHost); err == nil {
			b.addHost("/dev/null", ofTheHost, deviceMount)
		}
	}
}

const deviceMount = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

func (b *rootBuilder) addDev() {
	for _, device := range devices {
		b.addHost(device, device, deviceMount)
	}
	closeAll(b.add("/dev/pts", func() (*os.File, error) {
		return newMount("devpts", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC, "ptmxmode=0666", "mode=0620", "max=256")
	}))
	for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		b.addLink("/dev/"+name, target)
	}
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
		b.step("writing /etc/"+name, func() error { return os.WriteFile(fdPath(b.root)+"/etc/"+name, []byte(content), 0o644) })
	}
}

// addView attaches the host's paths and the workspace, outer ones first.
func (b *rootBuilder) addView(overlay *os.File) {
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
			entries = append(entries, entry{m.Target, func() { b.addHost(m.Source, m.Target, readOnlyMount) }})
		}
	}
	entries = append(entries, entry{b.Paths.Workspace, func() { b.addWorkspace(overlay) }})
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.target, b.target) })
	for _, e := range entries {
		e.add()
	}
	for _, name := range slices.Sorted(maps.Keys(b.View.Links)) {
		if !withinAny(name, shown) {
			b.addLink(name, b.View.Links[name])
		}
	}
}

// cover hides what is at target, if a cover further up has not done so.
func (b *rootBuilder) cover(target string) {
	info, err := os.Lstat(fdPath(b.root) + target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && !info.IsDir():
		b.addHost("/dev/null", target, deviceMount)
	default:
		b.sealed = append(b.sealed, b.add(target, func() (*os.File, error) { return newMount("tmpfs", plainMount, "mode=0755") }))
	}
}

// maxKeptInScratch bounds the mounts that one scratch directory costs.
const maxKeptInScratch = 256

func (b *rootBuilder) addWorkspace(overlay *os.File) {
	if overlay != nil {
		b.add(b.Paths.Workspace, func() (*os.File, error) { return overlay, nil })
	} else {
		b.addHost(b.Tree, b.Paths.Workspace, readOnlyMount)
	}
	for _, dir := range slices.Sorted(slices.Values(b.Scratch)) {
		b.addPrivate(path.Join(b.Paths.Workspace, dir), 0o755)
		// A pull request must not hide a file by putting it here.
		kept, _ := os.ReadDir(path.Join(b.Tree, dir))
		if b.err == nil && len(kept) > maxKeptInScratch {
			b.err = fmt.Errorf("the scratch directory %q holds over %d files of the tree; use an overlay instead", dir, maxKeptInScratch)
		}
		for _, entry := range kept {
			b.addHost(path.Join(b.Tree, dir, entry.Name()), path.Join(b.Paths.Workspace, dir, entry.Name()), readOnlyMount)
		}
	}
}
