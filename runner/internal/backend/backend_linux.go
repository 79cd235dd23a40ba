// Package backend says what a tier of isolation must do. Each tier is a folder
// here, and a line in package roles.
package backend

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/limits"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// A Backend is a tier of isolation.
type Backend interface {
	// Traits says what the tier offers and needs.
	Traits() Traits
	// Prepare fits a plan to the tier, in the caller's process.
	Prepare(plan *wire.Plan, stateDir string) error
	// Start starts this program in a role of package wire.
	Start(ctx context.Context, role string) (*Process, error)
	// Build makes the sandbox, in init, which then gives up its rights.
	Build(site *Site) (Built, error)
}

// Traits are the facts about a tier that the caller goes by.
type Traits struct {
	Mounts      bool // paths can be moved, and so there are overlays and scratch directories
	LandlockABI int  // the oldest that will do
	Spare       bool // its init may be started before it is known to be needed
}

// A Site is what init gives a tier to build with.
type Site struct {
	*wire.Plan
	Overlay *os.File      // a detached mount of the workspace, or nil for a read-only one
	Mounts  []*os.File    // likewise, of what Plan.Shared and Plan.ChangesAt name
	Meter   *limits.Meter // to be given the file systems that the tier makes
	// StageLoaded waits until the stage needs the host's files no more. Build must call it.
	StageLoaded func() error
}

// Built is what a tier leaves for init to do.
type Built struct {
	Confinement wire.Confinement
	// Serve answers the listener of Confinement.Mediated, if there is one. The
	// command may connect to port, unless that is 0.
	Serve func(listener *os.File, port int, report func(tid int, to wire.Address)) error
	Calls bpf.Program // the rule that allows init what the tier needs beyond tracing
}

// A Process is a sandbox's init or the keeper of an overlay, as the caller holds it.
type Process struct {
	*wire.Conn
	Cmd      *exec.Cmd
	Owner    wire.Owner
	OwnUsers bool // it has a user namespace of its own, which the caller may join
}

// SelfCommand prepares this program to play a role, connected by socket.
func SelfCommand(role string, socket *os.File) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"fumehood", role}, Dir: "/", Env: []string{"GOMAXPROCS=2", "GOGC=400"},
		ExtraFiles: []*os.File{socket}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// Spawn prepares a role for the caller's own user, and has start start it.
func Spawn(role string, start func(*Process) error) (*Process, error) {
	conn, theirs, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &Process{Conn: conn, Cmd: SelfCommand(role, theirs), Owner: wire.Owner{UID: os.Geteuid(), GID: os.Getegid()}}
	if err := osutil.WithLooseTimers(func() error { return start(p) }); err != nil {
		conn.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the process, which takes a closed connection as the order to.
func (p *Process) Close() {
	p.Conn.Close()
	defer time.AfterFunc(5*time.Second, func() { _ = p.Cmd.Process.Kill() }).Stop()
	_ = p.Cmd.Wait()
}

// Devices are those that every sandbox has.
var Devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
