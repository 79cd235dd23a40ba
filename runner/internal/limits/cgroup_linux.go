package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

const (
	cgroupRoot   = "/sys/fs/cgroup"
	cgroupPrefix = "fumehood-"
)

// Cgroup is the control group of a sandbox: one of its own where cgroup v2 lets
// us make one, and otherwise the one that it was started in.
type Cgroup struct {
	// Dir is nil unless the group is our own. It is for CLONE_INTO_CGROUP.
	Dir    *os.File
	parent *os.File

	// These stay open, since init loses sight of the host's files.
	memoryEvents, pidsEvents *os.File
	killsBefore              int64
	boundsMemory             bool // memory.max is the sandbox's limit, and not one taken over
}

// ownGroup returns the directory of this process's group for a controller of
// cgroup v1, or for "" that of v2.
func ownGroup(controller string) string {
	table, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(table)) {
		if columns := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(columns) == 3 && columns[1] == controller {
			dir := path.Join(cgroupRoot, controller, columns[2])
			if _, err := os.Stat(dir); err == nil && !strings.HasPrefix(columns[2], "/..") {
				return dir
			}
		}
	}
	return path.Join(cgroupRoot, controller) // a container may see only its own
}

// EnclosingCgroup returns the group that this process is in.
func EnclosingCgroup() *Cgroup {
	c := new(Cgroup)
	if c.memoryEvents, _ = os.Open(ownGroup("") + "/memory.events"); c.memoryEvents == nil {
		c.memoryEvents, _ = os.Open(ownGroup("memory") + "/memory.oom_control")
	}
	c.killsBefore = count(c.memoryEvents, "oom_kill")
	return c
}

// NewCgroup makes a group, or else returns the enclosing one. A group that has
// processes can have no children with limits, so but for the root's the new one
// is a sibling of ours, and takes over its limits.
func NewCgroup() *Cgroup {
	own := ownGroup("")
	parent := own
	if own != cgroupRoot {
		parent = path.Dir(own)
	}
	table, _ := os.ReadFile(parent + "/cgroup.subtree_control")
	dir := fmt.Sprintf("%s/%s%x", parent, cgroupPrefix, rand.Uint64())
	if offered := strings.Fields(string(table)); !slices.Contains(offered, "memory") || !slices.Contains(offered, "pids") || os.Mkdir(dir, 0o755) != nil {
		return EnclosingCgroup()
	}
	removeStale(parent)
	var errs []error
	open := func(name string) *os.File {
		file, err := os.Open(name)
		errs = append(errs, err)
		return file
	}
	c := &Cgroup{Dir: open(dir), parent: open(parent), memoryEvents: open(dir + "/memory.events"), pidsEvents: open(dir + "/pids.events")}
	for _, name := range []string{"memory.max", "memory.high", "memory.swap.max", "pids.max", "cpu.max", "cpuset.cpus", "io.max"} {
		limits, _ := os.ReadFile(own + "/" + name)
		for line := range strings.Lines(string(limits)) {
			errs = append(errs, os.WriteFile(dir+"/"+name, []byte(line), 0))
		}
	}
	if errors.Join(errs...) != nil {
		_ = unix.Rmdir(dir)
		return EnclosingCgroup()
	}
	return c
}

// removeStale removes the empty groups of runs whose init was killed.
func removeStale(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), cgroupPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = unix.Rmdir(parent + "/" + entry.Name())
		}
	}
}

// Path returns the group's directory on the host, or "" unless it is our own.
func (c *Cgroup) Path() string {
	if c.Dir == nil {
		return ""
	}
	return c.Dir.Name()
}

// Limit has the kernel hold the limits, if the group is our own.
func (c *Cgroup) Limit(l wire.Limits) error {
	// The stage needs this much to become the command. Readings and the tracer hold lower limits.
	const leastMemory, leastTasks = 16 << 20, 8
	lower := func(name string, limit int64) error {
		name = c.Path() + "/" + name
		text, err := os.ReadFile(name)
		if now, unlimited := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err != nil || unlimited == nil && now < limit {
			return err
		}
		return os.WriteFile(name, strconv.AppendInt(nil, limit, 10), 0)
	}
	var err error
	if c.Dir != nil && l.Memory > 0 {
		limit := max(l.Memory, leastMemory)
		err = errors.Join(lower("memory.max", limit), osutil.Ignore(lower("memory.swap.max", 0), fs.ErrNotExist))
		text, _ := os.ReadFile(c.Path() + "/memory.max")
		now, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		c.boundsMemory = now > limit-int64(os.Getpagesize())
	}
	if c.Dir != nil && l.Processes > 0 {
		err = errors.Join(err, lower("pids.max", max(int64(l.Processes), leastTasks)))
	}
	return err
}

// count reads a counter from a table of events.
func count(table *os.File, name string) int64 {
	var text [512]byte
	n, _ := table.ReadAt(text[:], 0)
	_, rest, _ := strings.Cut("\n"+string(text[:n]), "\n"+name+" ")
	rest, _, _ = strings.Cut(rest, "\n")
	value, _ := strconv.ParseInt(rest, 10, 64)
	return value
}

// reached returns the limit that the kernel has enforced, if any.
func (c *Cgroup) reached() wire.Limit {
	switch {
	case c.boundsMemory && count(c.memoryEvents, "oom") > 0:
		return wire.LimitMemory
	case count(c.pidsEvents, "max") > 0:
		return wire.LimitProcesses
	}
	return ""
}

// KilledForMemory reports whether the kernel has killed a process of the group for want of memory.
func (c *Cgroup) KilledForMemory() bool { return count(c.memoryEvents, "oom_kill") > c.killsBefore }

// Rights returns what Remove needs: a capability, and a rule for a seccomp filter.
func (c *Cgroup) Rights() (capabilities uint32, calls bpf.Program) {
	if c.Dir == nil {
		return 0, nil
	}
	return 1 << unix.CAP_DAC_OVERRIDE, bpf.When(bpf.Seq(bpf.Arg(2), bpf.Allow(unix.AT_REMOVEDIR), bpf.Fail(unix.EPERM)), unix.SYS_UNLINKAT)
}

// Remove removes a group of our own, once its processes, which must have been killed, are gone.
func (c *Cgroup) Remove() {
	for began := time.Now(); c.Dir != nil && time.Since(began) < 4*time.Second; time.Sleep(time.Millisecond) {
		if !errors.Is(unix.Unlinkat(int(c.parent.Fd()), path.Base(c.Path()), unix.AT_REMOVEDIR), unix.EBUSY) {
			return
		}
	}
}
