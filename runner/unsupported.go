//go:build !linux

package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
)

var errNeedsLinux = fmt.Errorf("a sandbox needs Linux on amd64 or arm64: %w", errors.ErrUnsupported)

// Init does nothing on this system.
func Init() {}

// LandlockABI returns 0 on this system.
func LandlockABI() int { return 0 }

// Needs finds nothing on this system.
func (VMConfig) Needs() []Need { return []Need{{Name: "qemu", Err: errNeedsLinux}} }

// Spare holds nothing on this system.
type Spare struct{}

// NewSpare starts nothing on this system.
func NewSpare(Isolation) *Spare { return new(Spare) }

// Next starts nothing either.
func (*Spare) Next() *Spare { return new(Spare) }

// Survey does nothing.
func (*Spare) Survey(Config) {}

// Close does nothing.
func (*Spare) Close() error { return nil }

// Sandbox cannot be made on this system.
type Sandbox struct{}

// New refuses on this system.
func New(context.Context, Config) (*Sandbox, error) { return nil, errNeedsLinux }

// Isolation returns the tier in use.
func (*Sandbox) Isolation() Isolation { return "" }

// HasLandlock is false on this system.
func (*Sandbox) HasLandlock() bool { return false }

// Paths returns the sandbox's directories.
func (*Sandbox) Paths() Paths { return Paths{} }

// Listener returns the listener on the sandbox's loopback.
func (*Sandbox) Listener() net.Listener { return nil }

// Sockets returns none on this system.
func (*Sandbox) Sockets() Sockets { return Sockets{} }

// Outbox returns the outbox.
func (*Sandbox) Outbox() *os.Root { return nil }

// Run runs the sandbox's one command.
func (*Sandbox) Run(context.Context, Command) (Result, error) { return Result{}, errNeedsLinux }

// Signal sends sig to the command.
func (*Sandbox) Signal(syscall.Signal) error { return errNeedsLinux }

// Close kills the sandbox and frees all that it holds.
func (*Sandbox) Close() error { return nil }

// Workspace cannot be made on this system.
type Workspace struct{}

// OpenWorkspace refuses on this system.
func OpenWorkspace(context.Context, WorkspaceConfig) (*Workspace, error) { return nil, errNeedsLinux }

// Root returns the workspace as sandboxes see it, for reading.
func (*Workspace) Root() *os.Root { return nil }

// WriteFile atomically creates or replaces a file in an overlay.
func (*Workspace) WriteFile(string, []byte, fs.FileMode) error { return errNeedsLinux }

// Changes lists the files that differ from the tree, sorted by path.
func (*Workspace) Changes() ([]Change, error) { return nil, errNeedsLinux }

// Close discards the workspace's changes.
func (*Workspace) Close() error { return nil }

// Freeze closes an overlay, and returns what its sandboxes made.
func (*Workspace) Freeze(Filter) (*Layer, error) { return nil, errNeedsLinux }

// Close removes the layer.
func (l *Layer) Close() error { return os.RemoveAll(l.dir) }

// RemoveKept removes a directory that [WorkspaceConfig.Keep] named.
func RemoveKept(dir string) error { return os.RemoveAll(dir) }
