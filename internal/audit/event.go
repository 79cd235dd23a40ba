// Package audit keeps the record of a run: a hash-chained log of what happened,
// the alerts among it, and the report that sums it up.
package audit

import "time"

// The files of a result directory that this package owns, and their format's
// version.
const (
	LogFile    = "audit.jsonl"
	ReportFile = "report.json"
	Version    = 1
)

// Kind says what an event is about, and so what its Subject is.
type Kind string

// The kinds of event, each with its subject.
const (
	Start     Kind = "start"     // the repository or directory
	Snapshot  Kind = "snapshot"  // the tree's digest, or a link that leaves it
	Exec      Kind = "exec"      // the real file that runs
	Exit      Kind = "exit"      // none; see Program
	Syscall   Kind = "syscall"   // its name
	Network   Kind = "network"   // the address
	Change    Kind = "change"    // the snapshotted file
	Request   Kind = "request"   // what the broker was asked for
	Tool      Kind = "tool"      // the tool's name
	Approval  Kind = "approval"  // the program or tool that waited
	Redaction Kind = "redaction" // the rule, or the secret's name
	Proved    Kind = "proof"     // the finding's place
	Publish   Kind = "publish"   // the comment's address
	End       Kind = "end"       // the outcome
)

// Kinds lists every Kind.
func Kinds() []Kind {
	return []Kind{Start, Snapshot, Exec, Exit, Syscall, Network, Change, Request, Tool, Approval, Redaction, Proved, Publish, End}
}

// AlertKind names something that an honest reviewer has no reason to do.
type AlertKind string

// The kinds of alert.
const (
	RefusedSyscall AlertKind = "refused-syscall"
	DirectNetwork  AlertKind = "direct-network"
	RefusedHost    AlertKind = "refused-host"
	RefusedWrite   AlertKind = "refused-write"
	SecretLeaving  AlertKind = "secret-leaving"
	EscapingLink   AlertKind = "escaping-link"
	ChangedFile    AlertKind = "changed-file"
	StaleRead      AlertKind = "stale-read"
	ForeignKey     AlertKind = "foreign-key"
	ProviderFetch  AlertKind = "provider-fetch"
)

// Title says in words what alerts of the kind are about.
func (k AlertKind) Title() string {
	switch k {
	case RefusedSyscall:
		return "refused system calls"
	case DirectNetwork:
		return "attempts to reach the network directly"
	case RefusedHost:
		return "refused hosts"
	case RefusedWrite:
		return "refused API writes"
	case SecretLeaving:
		return "secrets or placeholders on their way out"
	case EscapingLink:
		return "links that leave the tree"
	case ChangedFile:
		return "changes to snapshotted files"
	case StaleRead:
		return "files that changed after the agent read them"
	case ForeignKey:
		return "credentials that the agent brought itself"
	case ProviderFetch:
		return "requests for the provider to contact a third party"
	}
	return string(k)
}

// Event is one thing that happened. Its strings may hold anything.
type Event = fields[string]

// fields is generic so that what is written can only be made of redacted text,
// while an Event, and a record that is read back, is made of strings.
type fields[S any] struct {
	Kind    Kind      `json:"kind"`
	Alert   AlertKind `json:"alert,omitempty"`
	Subject S         `json:"subject,omitzero"`
	Source  S         `json:"source,omitzero"` // where it was seen: a stream, a tool's sandbox, the model traffic

	Program uint64 `json:"program,omitempty"` // numbers the programs of one Source
	Parent  uint64 `json:"parent,omitempty"`
	PID     int    `json:"pid,omitempty"`
	Script  S      `json:"script,omitzero"`
	Args    []S    `json:"args,omitempty"`
	Dir     S      `json:"dir,omitzero"`

	Decision S             `json:"decision,omitzero"`
	Reason   S             `json:"reason,omitzero"`
	Status   *int          `json:"status,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"`

	Call   S    `json:"call,omitzero"` // ties a tool's result to its call
	Input  S    `json:"input,omitzero"`
	Output S    `json:"output,omitzero"`
	Cut    bool `json:"cut,omitempty"` // Input or Output was longer than maxContent
}

// record is one line of the log.
type record[S any] struct {
	Version int       `json:"v"`
	Seq     int       `json:"seq"`
	Time    time.Time `json:"time"`
	fields[S]
	Prev string `json:"prev"` // the hash of the line before; empty in the first
}

// Chain identifies a whole log: Head is the hash of its last line, which holds
// the hash of the one before, and so on.
type Chain struct {
	Head    string `json:"head"`
	Records int    `json:"records"`
}
