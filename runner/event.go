package runner

import (
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Event is an [Exec], [Exit], [RefusedSyscall], [NetworkAttempt] or
// [Violation]. Its strings come from the sandbox: they are untrusted, and need
// not be valid UTF-8.
type Event interface{ event() }

// Exec reports a program at the gate, before its first instruction.
type Exec struct {
	ID     uint64 // counts from 1 in each sandbox
	Parent uint64 // the ID of the program that started it; 0 for the command
	PID    int    // as the sandbox sees it
	Time   time.Time
	File   string   // the real file that runs: for a script, its interpreter
	Script string   // the script, if one was executed
	Args   []string // exactly as the program gets them, Args[0] included
	Dir    string

	Verdict Verdict // empty in a request to Config.Ask
	Reason  string  // the rule or cause behind any verdict but Allowed
}

// Verdict is the gate's decision on a program.
type Verdict string

// The gate's verdicts.
const (
	Allowed  Verdict = "allowed"
	Approved Verdict = "approved" // by Config.Ask
	Refused  Verdict = "refused"  // it prints the reason and exits with 126
)

// Exit reports the end of the program of an earlier [Exec].
type Exit struct {
	ID       uint64
	Status   int // as in Result
	Signal   syscall.Signal
	Duration time.Duration
	Replaced bool // it executed another program, and so has no status
}

// RefusedSyscall reports a system call that only an escape would need. It
// failed with EPERM. A program's repeats are not reported.
type RefusedSyscall struct {
	ID   uint64 // of the program's Exec
	File string // of the program's Exec
	Name string
}

// NetworkAttempt reports a try to reach an address beyond loopback, or a name
// server. A program's repeats are not reported. It is advisory: a program can
// change the address after it was read, and the attempt fails either way.
type NetworkAttempt struct {
	ID      uint64 // of the program's Exec
	File    string // of the program's Exec
	Address string // host:port
}

// Violation reports a forbidden change to a file of the tree.
type Violation struct {
	Path string // relative to the workspace
	Link bool   // it became a link or a special file, which no glob allows
	// Target is set if Path is a link that stayed as it was, while this file,
	// to which it leads, was made or changed.
	Target string
}

// Error names the file and, if one would allow the change, the glob.
func (v Violation) Error() string { return wire.Violation(v).Error() }

func (Exec) event()           {}
func (Exit) event()           {}
func (RefusedSyscall) event() {}
func (NetworkAttempt) event() {}
func (Violation) event()      {}
