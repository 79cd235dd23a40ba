package runner

import (
	"context"
	"io"
	"syscall"
	"time"
)

// Isolation says how a sandbox is set up.
type Isolation string

// The isolation tiers. The zero value means Namespaces.
const (
	Namespaces Isolation = "namespaces" // namespaces of its own, Landlock and seccomp
	Sudo       Isolation = "sudo"       // the same, set up through sudo -n
	Landlock   Isolation = "landlock"   // no namespaces: the weaker tier for containers
	Auto       Isolation = "auto"       // Namespaces, else Sudo, else an error
	VM         Isolation = "vm"         // Namespaces in a virtual machine, whose QEMU runs in Auto
)

// VMConfig describes the machine of the tier [VM], which needs QEMU on x86-64.
type VMConfig struct {
	// Kernel is the guest's, a file vmlinuz-VERSION. The default is the host's own.
	Kernel string
	// Emulate does without KVM. That is for tests, and no security boundary.
	Emulate bool
}

// Need is something that a tier needs of a machine.
type Need struct {
	Name, Found string
	Err         error // why it is missing, and the remedy
}

// Config describes a sandbox. Only Workspace is required.
type Config struct {
	Isolation Isolation
	// UnsafeWithoutLandlock lets the tiers that have namespaces run with those
	// and seccomp alone, on a kernel without Landlock ABI 2. That is weaker.
	UnsafeWithoutLandlock bool
	// VM counts only in that tier.
	VM VMConfig
	// Spare, if it is unused and of the right tier, makes New faster.
	Spare *Spare

	// Workspace is the tree that the command works in.
	Workspace *Workspace
	// WorkspaceAlias is a second path to the workspace, for files that spell out
	// where the tree came from. [Paths.Alias] tells whether there was room for it.
	WorkspaceAlias string
	// ReadOnly shows an overlay workspace read-only to this sandbox, which
	// still sees what others write.
	ReadOnly bool
	// EmptyHome gives this sandbox a HOME of its own, without the caches, even if
	// the workspace has one.
	EmptyHome bool
	// Scratch names directories, relative to the workspace, that are writable
	// and thrown away with the sandbox. They must exist in the tree, and what
	// the tree has in them stays read-only.
	Scratch []string

	// Path is a list of host directories in the form of PATH. They are shown
	// with what their programs need: link targets, and the lib, share and like
	// directories of their prefix. A home directory is never shown whole,
	// nor are the settings in an installation, such as its etc and conf. An
	// entry that lies in Hide, or leads through a link there, shows nothing.
	Path string
	// Programs are more host programs, by absolute path, to show in that way.
	Programs []string
	// Installations are host files and directories in which a version manager
	// keeps its programs. They are shown without the settings of the installations
	// in them, and passed over if they are absent or hidden.
	Installations []string
	// ToolCache is a host directory of installations, as TOOL/VERSION/ARCH. It
	// is shown like a Mount, but without their settings.
	ToolCache string
	// Context is a host directory to show read-only at [Paths.Context].
	Context string
	// Mounts are more host paths to show read-only.
	Mounts []Mount
	// Hide names host paths that stay invisible even where they lie under
	// something shown. Only a Mount, Context, ToolCache or the Workspace whose
	// own source is at or under such a path shows a part of it.
	Hide []string

	// Listen asks for [Sandbox.Listener].
	Listen bool
	// Network asks for [Sandbox.Sockets].
	Network Network
	// AllowListen lets the command start servers in the Landlock tier, where
	// other processes of the host can reach them. In other tiers it always may.
	AllowListen bool
	// OutboxSize asks for [Sandbox.Outbox], and bounds it in bytes.
	OutboxSize int64
	// StateDir is a private directory for the temporary state of those tiers
	// that keep any on disk. The default is [os.TempDir].
	StateDir string

	Limits Limits
	Rules  Rules

	// Ask decides on a program that an ask rule names; only that process is
	// held meanwhile. Calls may be concurrent, and must return when ctx ends.
	// A nil Ask denies.
	Ask func(ctx context.Context, request Exec) bool
	// OnEvent is called for each event, in order and one at a time, during
	// Run. A slow OnEvent slows the sandbox; an error kills it and fails Run.
	OnEvent func(Event) error
}

// Mount shows a host file or directory read-only.
type Mount struct {
	Source string // on the host
	Target string // inside, possibly within the workspace; empty means Source
}

// Limits bound a run. Zero means no limit. The first to run out kills the
// sandbox and is named in [Result.Limit]. Where cgroup v2 is writable, a sandbox
// has a group for its lifetime, in which the kernel holds Memory and Processes.
type Limits struct {
	Time      time.Duration
	Memory    int64 // bytes, of all processes and the files that they wrote
	Processes int   // processes and threads alive at once
	Disk      int64 // bytes in HOME, /tmp, scratch directories and the overlay
	Output    int64 // bytes of stdout and stderr together
}

// Limit names a limit that ran out.
type Limit string

// The limits that can run out.
const (
	LimitTime      Limit = "time"
	LimitMemory    Limit = "memory"
	LimitProcesses Limit = "processes"
	LimitDisk      Limit = "disk"
	LimitOutput    Limit = "output"
	LimitOutbox    Limit = "outbox"
	// LimitHostMemory says that the command failed after the kernel killed one of
	// its processes, because the container or the machine was out of memory.
	LimitHostMemory Limit = "host memory"
)

// Paths are the sandbox's directories, as the command sees them.
type Paths struct {
	Workspace string
	Home      string
	Temp      string
	Context   string // empty without Config.Context
	Outbox    string // empty without Config.OutboxSize
	// Alias is Config.WorkspaceAlias. It is empty in the Landlock tier, and if
	// the sandbox needs that path for something else.
	Alias string
}

// Command is what a sandbox runs.
type Command struct {
	// Args[0] is looked up inside the sandbox, on the PATH of Env.
	Args []string
	// Env is the whole environment, but that HOME, TMPDIR and PWD are set to
	// the sandbox's, and PATH to Config.Path, unless Env names them.
	Env []string
	// Dir is the working directory: absolute, or relative to the workspace.
	Dir string
	// HomeFiles are written beneath HOME first, by slash-separated name.
	HomeFiles map[string][]byte

	// The streams reach the command through pipes, never as the caller's own
	// descriptors. Run does not wait for a Read of Stdin to return. Nil means
	// no input, and discarded output. An error from any of them kills the
	// sandbox and fails Run, so that no command takes it for the end of its input.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StdoutFirst passes on what was written to stdout before any later byte of
	// stderr, and before any later [Exec]. A slow Stdout then holds those up too.
	StdoutFirst bool
}

// Result says how a command ended.
type Result struct {
	// Status is as in a shell: the exit code, 128+n after signal n, 127 if the
	// program was not found, and 126 if it could not be started or was refused.
	Status int
	// Signal is the signal that killed the command, or zero.
	Signal syscall.Signal
	// Limit is the limit that ran out, or empty.
	Limit Limit
	// Violations are the forbidden changes to the workspace so far, by
	// any sandbox. If there is one, the run is blocked: use nothing it made.
	Violations []Violation
}
