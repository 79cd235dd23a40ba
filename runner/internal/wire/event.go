// Package wire has the messages between the caller, init, the stage and the
// keeper. All four are this program: the command never holds a connection.
package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// An Event has one of its fields set. Package runner describes them.
type Event struct {
	Exec      *Exec
	Exit      *Exit
	Attempt   *Attempt
	Violation *Violation
}

// Exec reports a program at the gate.
type Exec struct {
	ID, Parent      uint64
	PID             int
	Time            int64 // in Unix nanoseconds
	File, Script    string
	Args            []string
	Dir             string
	Verdict, Reason string
}

// The gate's verdicts.
const (
	Allowed  = "allowed"
	Approved = "approved"
	Refused  = "refused"
)

// Exit reports the end of a program.
type Exit struct {
	ID       uint64
	Status   int
	Signal   syscall.Signal
	Duration time.Duration
	Replaced bool
}

// Attempt reports a refused system call, or without one a try to reach Address.
type Attempt struct {
	ID            uint64
	File, Syscall string
	Address       Address
}

// An Address is a port of an IPv6 address, or of an IPv4 one that is mapped to it.
type Address struct {
	IP   [16]byte
	Port uint16
}

// Violation reports a forbidden change to a file of the tree.
type Violation struct {
	Path   string
	Link   bool
	Target string
}

// Error names the file and, if one would allow the change, the glob.
func (v Violation) Error() string {
	if v.Link && v.Target != "" {
		return fmt.Sprintf("the snapshotted link %q now leads through a new link, which no writable glob allows", v.Path)
	}
	if v.Link {
		return fmt.Sprintf("the snapshotted file %q was turned into a link or special file, which no writable glob allows", v.Path)
	}
	var glob strings.Builder
	for _, c := range []byte(v.Path) {
		if strings.IndexByte(`*?[]{}\`, c) >= 0 {
			glob.WriteByte('\\')
		}
		glob.WriteByte(c)
	}
	if v.Target != "" {
		return fmt.Sprintf("the snapshotted link %q was changed through its target %q; in an overlay, the writable glob %q would allow that", v.Path, v.Target, glob.String())
	}
	return fmt.Sprintf("the snapshotted file %q was changed; the writable glob %q would allow that", v.Path, glob.String())
}

// Result says how a command ended.
type Result struct {
	Status int
	Signal syscall.Signal
	Limit  Limit
}

// Limit names a limit that ran out.
type Limit string

// The limits that init holds.
const (
	LimitMemory     Limit = "memory"
	LimitProcesses  Limit = "processes"
	LimitDisk       Limit = "disk"
	LimitHostMemory Limit = "host memory"
	LimitOutbox     Limit = "outbox"
)

// Rule is a program, then globs for its arguments.
type Rule []string

// String joins the rule's words, with quotes around one that holds a space.
func (r Rule) String() string {
	words := slices.Clone(r)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
