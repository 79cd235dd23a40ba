package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/landlock"
)

// The parts that this program plays when it is executed again.
const (
	roleInit    = "__sandbox-init"
	roleStage   = "__sandbox-stage"
	roleOverlay = "__sandbox-overlay"
	roleSudo    = "__sandbox-sudo"
)

// agentID is the user and group of a command whose sandbox root started. It
// lies in a range that neither distributions nor systemd give out.
const agentID = 60900

func init() {
	if len(os.Args) > 1 && os.Args[1] == roleStage {
		runtime.LockOSThread() // only the main thread is traced and confined
	}
}

// Init must be called first in main. In a process that was started as a part
// of a sandbox, it plays that part and exits; in any other it returns.
func Init() {
	if len(os.Args) < 2 {
		return
	}
	play, ok := map[string]func(*link) error{roleInit: playInit, roleStage: playStage, roleOverlay: playOverlay}[os.Args[1]]
	if os.Args[1] == roleSudo {
		os.Exit(playSudo(os.Args[2:]))
	} else if !ok {
		return
	}
	unix.CloseOnExec(3)
	parent := newLink(os.NewFile(3, "link"))
	if err := play(parent); err != nil {
		_ = parent.send(message{Kind: msgFailed, Error: err.Error()})
		os.Exit(125)
	}
	os.Exit(0)
}

// LandlockABI returns the version of the kernel's Landlock, or 0 if it is off.
func LandlockABI() int { return landlock.ABI() }

// An owner is the user that a sandbox's command runs as.
type owner struct {
	UID, GID int
	Switch   bool // the helper is root, and must become this user
}

// A helper is a sandbox's init, or the keeper of an overlay.
type helper struct {
	*link
	cmd   *exec.Cmd
	tier  Isolation
	owner owner
}

// again prepares this program to play a role, on the given link.
func again(role string, link *os.File) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"fumehood", role}, Dir: "/", Env: []string{"GOMAXPROCS=2", "GOGC=400"},
		ExtraFiles: []*os.File{link}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

func namespacesFor(role string) uintptr {
	if role == roleOverlay {
		return unix.CLONE_NEWNS
	}
	return unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
}

// withHelper starts a helper and lets setUp bring it to work. For Auto that is
// the probe: under AppArmor a namespace can be created, and then not used.
func withHelper(ctx context.Context, isolation Isolation, role string, spare *Spare, setUp func(*helper) error) (*helper, error) {
	tiers := map[Isolation][]Isolation{"": {Namespaces}, Namespaces: {Namespaces}, Sudo: {Sudo}, Landlock: {Landlock}, Auto: {Namespaces, Sudo}}[isolation]
	if tiers == nil {
		return nil, fmt.Errorf("there is no isolation %q", isolation)
	}
	var failure SetupError
	for _, tier := range tiers {
		var err error
		h := spare.take(tier)
		if h == nil {
			h, err = spawn(ctx, tier, role)
		}
		if err == nil {
			stop := context.AfterFunc(ctx, h.link.close)
			if err = setUp(h); stop() && err == nil {
				return h, nil
			}
			h.close()
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		failure.Attempts = append(failure.Attempts, Attempt{tier, err})
	}
	return nil, &failure
}

func spawn(ctx context.Context, tier Isolation, role string) (*helper, error) {
	if tier == Sudo {
		return spawnThroughSudo(ctx, role)
	}
	l, theirs, err := linkPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	h := &helper{link: l, cmd: again(role, theirs), tier: tier, owner: owner{UID: os.Geteuid(), GID: os.Getegid()}}
	if tier == Landlock {
		err = h.cmd.Start()
	} else if err = h.startInNamespaces(role); err != nil {
		err = fmt.Errorf("creating namespaces: %w", cause(err))
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return h, nil
}

func (h *helper) startInNamespaces(role string) error {
	attr := h.cmd.SysProcAttr
	attr.Cloneflags = namespacesFor(role)
	inside := h.owner
	if _, mapped := outerID(agentID); h.owner.UID == 0 && mapped {
		h.owner = owner{agentID, agentID, true}
		if err := h.cmd.Start(); !errors.Is(err, unix.EPERM) {
			return err
		}
		// Root in a container lacks CAP_SYS_ADMIN, but may have user namespaces.
		h.cmd = again(role, h.cmd.ExtraFiles[0])
		h.cmd.SysProcAttr = attr
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{Size: 1}, {ContainerID: agentID, HostID: agentID, Size: 1}}
		attr.GidMappings, attr.GidMappingsEnableSetgroups = attr.UidMappings, true
		return h.cmd.Start()
	} else if h.owner.UID == 0 {
		if outer, _ := outerID(0); outer == 0 {
			return fmt.Errorf("the command would be the host's root, since this user namespace has no uid %d", agentID)
		}
		inside = owner{UID: agentID, GID: agentID}
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: inside.UID, HostID: h.owner.UID, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: inside.GID, HostID: h.owner.GID, Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE}
	h.owner = inside
	return h.cmd.Start()
}

// outerID returns what uid is in the user namespace around ours.
func outerID(uid int) (outer int, mapped bool) {
	table, err := os.ReadFile("/proc/self/uid_map")
	if err != nil {
		return uid, true // a kernel without user namespaces
	}
	for line := range strings.Lines(string(table)) {
		var first, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err == nil && first <= uid && uid < first+size {
			return outer + uid - first, true
		}
	}
	return 0, false
}

// close ends the helper, which takes a closed link as the order to.
func (h *helper) close() {
	h.link.close()
	defer time.AfterFunc(5*time.Second, func() { _ = h.cmd.Process.Kill() }).Stop()
	_ = h.cmd.Wait()
}

// cause drops the path from an error about a path that means nothing to a user.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
