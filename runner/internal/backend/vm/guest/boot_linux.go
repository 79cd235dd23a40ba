package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// The two shares have the same paths in QEMU's sandbox and in the guest.
const (
	// Fixed is read-only, and does not change during a run.
	Fixed    = "/fumehood/fixed"
	FixedTag = "fixed"
	View     = Fixed + "/view"
	Tree     = Fixed + "/tree"
	Base     = Fixed + "/base"

	// Live has a workspace's overlays, which others may write to as well.
	Live    = "/fumehood/live"
	LiveTag = "live"
	Changes = Live + "/changes"
)

// Volume returns the place of a workspace's nth overlay.
func Volume(n int) string { return fmt.Sprint(Live, "/", n) }

// Modules is the directory of the initramfs whose files are loaded, by name.
const Modules = "/modules"

// Boot gives a bare kernel its file systems.
func Boot() error {
	if os.Getpid() != 1 {
		return errors.New("this command is only for Fumehood itself")
	}
	// No sandbox could pivot away from an initramfs, but it can from a mount on top.
	err := errors.Join(os.Mkdir("/top", 0o755), unix.Mount("/", "/top", "", unix.MS_BIND, ""), os.Chdir("/top"), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."))
	err = errors.Join(err, unix.Mount("", "/", "", unix.MS_SHARED, "")) // so that an init that starts first gets the shares too
	for _, m := range [][2]string{{"proc", "/proc"}, {"sysfs", "/sys"}, {"devtmpfs", "/dev"}, {"cgroup2", "/sys/fs/cgroup"}} {
		err = errors.Join(err, mountAt(m[0], m[0], m[1], ""))
	}
	_ = os.WriteFile("/sys/fs/cgroup/cgroup.subtree_control", []byte("+memory +pids"), 0) // else readings hold the limits
	return err
}

// OpenPort loads the drivers, and returns the channel's device.
func OpenPort() (*os.File, error) {
	modules, _ := filepath.Glob(Modules + "/*")
	for _, name := range modules {
		if err := load(name); err != nil {
			return nil, fmt.Errorf("loading %s: %w; vm-kernel must name the kernel that the modules belong to", filepath.Base(name), err)
		}
	}
	for began := time.Now(); time.Since(began) < 20*time.Second; time.Sleep(time.Millisecond) {
		if ports, _ := filepath.Glob("/dev/vport*"); len(ports) > 0 {
			return os.OpenFile(ports[0], os.O_RDWR, 0)
		}
	}
	return nil, errors.New("the kernel has no virtio_mmio or virtio_console; name a distribution's generic kernel with vm-kernel, and keep its modules")
}

func load(name string) error {
	module, err := os.Open(name)
	if err != nil {
		return err
	}
	defer module.Close()
	flags := unix.MODULE_INIT_COMPRESSED_FILE
	if strings.HasSuffix(name, ".ko") {
		flags = 0
	}
	return osutil.Ignore(unix.FinitModule(int(module.Fd()), "", flags), unix.EEXIST)
}

// MountShares mounts Fixed, and with an overlay Live.
func MountShares(overlay bool) error {
	const options = "trans=virtio,version=9p2000.L,msize=512000,access=client,cache="
	err := mountAt(FixedTag, "9p", Fixed, options+"loose")
	if err == nil && overlay {
		err = mountAt(LiveTag, "9p", Live, options+"mmap")
	}
	return err
}

func mountAt(source, kind, target, options string) error {
	if err := errors.Join(os.MkdirAll(target, 0o755), unix.Mount(source, target, kind, 0, options)); err != nil {
		return fmt.Errorf("mounting %s: %w", kind, err)
	}
	return nil
}
