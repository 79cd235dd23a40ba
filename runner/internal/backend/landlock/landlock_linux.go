// Package landlock is the tier without namespaces. Landlock confines files, and
// init makes the calls on sockets, signals and metadata for the command.
package landlock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/mediator"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Backend is the tier.
type Backend struct{}

// Traits implements [backend.Backend].
func (Backend) Traits() backend.Traits {
	return backend.Traits{LandlockABI: landlock.Network, Spare: true}
}

// Prepare makes HOME and the like in a new directory of the host.
func (Backend) Prepare(p *wire.Plan, stateDir string) (err error) {
	for _, m := range p.View.Mounts {
		if m.Source != "" && m.Source != m.Target {
			return fmt.Errorf("showing %s at another path needs mounts, which the landlock tier does not have", m.Source)
		}
	}
	if p.State, err = os.MkdirTemp(stateDir, "sandbox-"); err != nil {
		return err
	}
	state, err := filepath.EvalSymlinks(p.State)
	if err != nil {
		return err
	}
	p.Paths.Home, p.Paths.Temp, p.Paths.Outbox = state+"/home", state+"/tmp", state+"/outbox"
	p.Env = []string{"GIT_CONFIG_NOSYSTEM=1"} // git stops at a file that exists and cannot be read
	return errors.Join(os.Mkdir(p.Paths.Home, 0o700), os.Mkdir(p.Paths.Temp, 0o700), os.Mkdir(p.Paths.Outbox, 0o700))
}

// Start implements [backend.Backend].
func (Backend) Start(_ context.Context, role string) (*backend.Process, error) {
	return backend.Spawn(role, func(p *backend.Process) error { return p.Cmd.Start() })
}

// Build implements [backend.Backend].
func (Backend) Build(site *backend.Site) (backend.Built, error) {
	policy := landlock.Policy{
		ABI: site.ABI, NoTCP: true, Devices: backend.Devices, Write: site.Private(),
		Read: append(readable(site.View), site.Tree, "/proc", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf"),
	}
	return backend.Built{
		Confinement: wire.Confinement{Owner: site.Owner, Landlock: policy, Mediated: mediator.Filter(site.ABI >= landlock.ScopedSignal)},
		Calls:       bpf.Allow(append(mediator.Calls, unix.SYS_UNLINKAT)...), // an orphaned init removes the state
		Serve: func(listener *os.File, port int, report func(int, wire.Address)) error {
			defer listener.Close()
			return mediator.Serve(int(listener.Fd()), mediator.Config{Port: port, Listen: site.AllowListen, Writable: policy.Write, Refused: report})
		},
	}, site.StageLoaded()
}

// readable lists what Landlock must allow to give this view without mounts. It
// cannot take away, so a directory with a cover in it is allowed piece by piece.
func readable(v wire.View) []string {
	var paths, covers []string
	for _, m := range v.Mounts {
		if m.Source == "" {
			covers = append(covers, m.Target)
		}
	}
	var allow func(string)
	allow = func(path string) {
		if !slices.ContainsFunc(covers, func(cover string) bool { return cover != path && osutil.Within(cover, path) }) {
			paths = append(paths, path)
			return
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if child := filepath.Join(path, entry.Name()); entry.Type() != fs.ModeSymlink && !slices.Contains(covers, child) {
				allow(child)
			}
		}
	}
	for _, m := range v.Mounts {
		if m.Source != "" {
			allow(m.Source)
		}
	}
	return paths
}
