// Package namespaces is the tier in which a sandbox has namespaces of its own,
// and a root that is made from nothing.
package namespaces

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// AgentID is the user and group of a command whose sandbox root started. It
// lies in a range that neither distributions nor systemd give out.
const AgentID = 60900

// Backend is the tier.
type Backend struct{}

// Traits implements [backend.Backend].
func (Backend) Traits() backend.Traits {
	return backend.Traits{Mounts: true, LandlockABI: landlock.Renames, Spare: true}
}

// Prepare implements [backend.Backend].
func (Backend) Prepare(p *wire.Plan, _ string) error {
	p.Paths.Home, p.Paths.Temp, p.Paths.Outbox, p.Temp = "/fumehood/home", "/tmp", "/fumehood/outbox", []string{"/var/tmp", "/dev/shm"}
	if !aliasFits(p) {
		p.Paths.Alias = ""
	}
	return nil
}

// Start implements [backend.Backend].
func (Backend) Start(_ context.Context, role string) (*backend.Process, error) {
	return backend.Spawn(role, func(p *backend.Process) error {
		if err := start(p, role); err != nil {
			return fmt.Errorf("creating namespaces: %w", osutil.Cause(err))
		}
		return nil
	})
}

// CloneFlags returns the namespaces that a role needs, but for that of users.
// That of cgroups begins with the stage.
func CloneFlags(role string) uintptr {
	if role == wire.RoleKeeper {
		return unix.CLONE_NEWNS
	}
	return unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
}

func start(p *backend.Process, role string) error {
	attr := p.Cmd.SysProcAttr
	attr.Cloneflags = CloneFlags(role)
	inside := p.Owner
	if _, mapped := outerID(AgentID); p.Owner.UID == 0 && mapped {
		p.Owner = wire.Owner{UID: AgentID, GID: AgentID, Switch: true}
		if err := p.Cmd.Start(); !errors.Is(err, unix.EPERM) {
			return err
		}
		// Root in a container lacks CAP_SYS_ADMIN, but may have user namespaces.
		p.Cmd = backend.SelfCommand(role, p.Cmd.ExtraFiles[0])
		p.Cmd.SysProcAttr, p.OwnUsers = attr, true
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{Size: 1}, {ContainerID: AgentID, HostID: AgentID, Size: 1}}
		attr.GidMappings, attr.GidMappingsEnableSetgroups = attr.UidMappings, true
		return p.Cmd.Start()
	} else if p.Owner.UID == 0 {
		if outer, _ := outerID(0); outer == 0 {
			return fmt.Errorf("the command would be the host's root, since this user namespace has no uid %d", AgentID)
		}
		inside = wire.Owner{UID: AgentID, GID: AgentID}
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: inside.UID, HostID: p.Owner.UID, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: inside.GID, HostID: p.Owner.GID, Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_PTRACE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH}
	p.Owner, p.OwnUsers = inside, true
	return p.Cmd.Start()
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

// Build implements [backend.Backend]. Landlock repeats what the mounts say, as a second lock.
func (Backend) Build(site *backend.Site) (built backend.Built, err error) {
	policy := landlock.Policy{Off: site.NoLandlock, ABI: site.ABI, Read: []string{"/"}, Devices: []string{"/dev"}, Write: site.Private()}
	if !site.ReadOnly {
		policy.Write = append(policy.Write, site.Paths.Workspace)
	}
	root, err := buildRoot(site.Plan, site.Overlay, site.Mounts)
	if err != nil {
		return built, err
	}
	site.Meter.Disks, site.Meter.Outbox = append(site.Meter.Disks, root.disk), root.outbox
	if err := errors.Join(unix.Sethostname([]byte(hostname)), raiseLoopback(site.Endpoints)); err != nil {
		return built, fmt.Errorf("setting up the network: %w", err)
	}
	if err := site.StageLoaded(); err != nil {
		return built, err
	}
	return backend.Built{Confinement: wire.Confinement{Owner: site.Owner, Landlock: policy}}, root.enter()
}
