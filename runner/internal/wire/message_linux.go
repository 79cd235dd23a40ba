package wire

import (
	"os"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/landlock"
)

// The parts that this program plays when it is executed again, as its first argument.
const (
	RoleInit   = "__sandbox-init"
	RoleStage  = "__sandbox-stage"
	RoleKeeper = "__sandbox-overlay"
	RoleSudo   = "__sandbox-sudo"
	RoleRelay  = "__sandbox-relay"
	RoleGuest  = "__sandbox-guest"
)

// Kind says what a message asks or tells, and so which of its fields are set.
type Kind int

// The kinds of message.
const (
	// From the caller to init or the keeper, and from init to the stage.
	Build  Kind = iota + 1 // Plan, Overlay or Confinement
	Start                  // Command, and its three streams
	Signal                 // Signal
	Stop
	Answer // ID and Yes

	// The other way.
	Ready
	Report // Event
	Ask    // Event.Exec
	Done   // Result
	Failed // Error
)

// A Message is all that passes over a [Conn].
type Message struct {
	Kind      Kind
	FileCount int

	Plan        *Plan
	Overlay     *Overlay
	Confinement *Confinement
	Command     *Command
	Event       Event
	Result      Result
	Signal      syscall.Signal
	ID          uint64
	Yes         bool
	Cgroup      string // that init has made, in its Ready
	Error       string

	files []*os.File
}

// Files returns the descriptors that came with the message.
func (m Message) Files() []*os.File { return m.files }

// A Plan is what init needs to build a sandbox.
type Plan struct {
	Tier  string
	Owner Owner
	ABI   int // of Landlock
	View  View
	Paths Paths

	NoLandlock bool // the kernel's will not do, and the caller allowed that

	Tree     string
	Links    []string // the tree's symbolic ones
	Overlay  bool     // its upper layer and its mount come as descriptors
	ReadOnly bool
	Writable []string
	Scratch  []string

	Base          string   // the frozen layer over Tree, if any
	Shared        []string // where HOME and the caches go, if they come as mounts too
	Unguarded     bool
	ChangesOnDisk bool // the upper layers are on a file system of the host's

	// These are the tier's to set.
	State string   // a directory of the host that is removed with the sandbox
	Temp  []string // more directories like Paths.Temp
	Env   []string // more variables for the command
	// ChangesAt is where an overlay's upper layers are shown, read-only.
	ChangesAt string
	Device    string // one more of the host's

	VM VM

	Listen, AllowListen bool
	Endpoints           []Address
	NameServer          bool
	OutboxSize          int64
	Limits              Limits
	Allow, Deny, Ask    []Rule
}

// VM is what the tier of that name needs. The caller sets the first two.
type VM struct {
	Kernel  string
	Emulate bool
	QEMU    []string // its command, for the relay
}

// Lent returns how many mounts of its workspace a sandbox with an overlay gets.
func (p *Plan) Lent() int {
	if p.ChangesAt != "" {
		return len(p.Shared) + 2
	}
	return len(p.Shared) + 1
}

// Private lists the directories that the command may write, apart from an overlay workspace.
func (p *Plan) Private() []string {
	dirs := append([]string{p.Paths.Home, p.Paths.Temp}, p.Temp...)
	if p.OutboxSize > 0 {
		dirs = append(dirs, p.Paths.Outbox)
	}
	if len(p.Shared) > 0 {
		dirs = append(dirs, p.Shared[1:]...)
	}
	for _, dir := range p.Scratch {
		dirs = append(dirs, p.Paths.Workspace+"/"+dir)
	}
	return dirs
}

// Changeable lists the directories whose content can change during a run.
func (p *Plan) Changeable() []string {
	if p.Overlay {
		return append(p.Private(), p.Paths.Workspace)
	}
	return p.Private()
}

// An Owner is the user that a sandbox's command runs as.
type Owner struct {
	UID, GID int
	Switch   bool // the process is root, and must become this user
}

// A View is the part of the host that a sandbox sees.
type View struct {
	Mounts []Mount           // with real paths; an empty Source covers Target
	Links  map[string]string // the symbolic links on the way to them
}

// Mount is as in package runner.
type Mount struct{ Source, Target string }

// Paths is as in package runner.
type Paths struct{ Workspace, Home, Temp, Context, Outbox, Alias string }

// Limits is as in package runner.
type Limits struct {
	Time         time.Duration
	Memory       int64
	Processes    int
	Disk, Output int64
}

// Overlay is what the keeper needs to mount those of a workspace. Its Ready says
// Yes if the upper layers are in State or Keep.
type Overlay struct {
	Volumes []Volume
	Disk    int64
	Owner   Owner
	State   string // a directory to make, if something is not to be in memory
	OnDisk  bool
	Keep    string
}

// A Volume is one overlay of a workspace.
type Volume struct {
	Name         string   // of its upper layer in ChangesDir
	Source, Base string   // its lower layers, either of which may be empty
	Target       string   // absolute, or relative to HOME
	Points       []string // where others are mounted in it
}

// The directory that holds the upper layers, and the names of two of them.
const (
	ChangesDir      = "changes"
	WorkspaceVolume = "workspace"
	HomeVolume      = "home"
)

// Confinement is what the stage does to itself.
type Confinement struct {
	Owner    Owner
	Landlock landlock.Policy
	Mediated bpf.Program // a filter whose listener goes back to init, or nil
}

// Command is what the stage becomes.
type Command struct {
	Args, Env []string
	Dir, Home string
	HomeFiles map[string][]byte
}
