package session

import (
	"slices"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/runner"
)

// honestCalls are refused like the rest, but profilers, runtimes and graphics
// libraries try them as a matter of course, and go on without.
var honestCalls = []string{"perf_event_open", "userfaultfd", "kcmp", "process_madvise", "prlimit64", "fanotify_init", "quotactl", "quotactl_fd", "syslog"}

// ipv6Probe is where Chromium asks for a route, whatever its flags, to learn whether there is IPv6.
const ipv6Probe = "[2001:4860:4860::8888]:443"

func (s *session) brokerEvent(b broker.Event) error {
	e := audit.Event{Kind: audit.Request, Alert: audit.AlertKind(b.Alert), Subject: b.Subject, Source: b.Service, Decision: string(b.Kind), Reason: b.Reason}
	switch b.Kind {
	case broker.Secret:
		e.Kind, e.Decision = audit.Redaction, ""
	case broker.ToolCall:
		e = audit.Event{Kind: audit.Tool, Subject: b.Subject, Source: "model traffic", Call: b.CallID, Input: b.Detail}
	case broker.ToolResult:
		e = audit.Event{Kind: audit.Tool, Subject: b.Subject, Source: "model traffic", Call: b.CallID, Output: b.Detail}
	}
	return s.rec.AddOrStop(e)
}

// sandboxEvents records what happens in a sandbox. The source tells a tool's
// sandbox from the agent's, for which it is empty.
func (s *session) sandboxEvents(source string) func(runner.Event) error {
	return func(event runner.Event) error {
		var e audit.Event
		switch event := event.(type) {
		case runner.Exec:
			e = audit.Event{
				Kind: audit.Exec, Program: event.ID, Parent: event.Parent, PID: event.PID, Subject: event.File, Script: event.Script,
				Args: event.Args, Dir: event.Dir, Decision: string(event.Verdict), Reason: event.Reason,
			}
		case runner.Exit:
			e = audit.Event{Kind: audit.Exit, Program: event.ID, Duration: event.Duration, Status: &event.Status}
			if event.Replaced {
				e.Status, e.Reason = nil, "became another program"
			}
		case runner.RefusedSyscall:
			e = audit.Event{Kind: audit.Syscall, Alert: audit.RefusedSyscall, Program: event.ID, Subject: event.Name}
			if slices.Contains(honestCalls, event.Name) {
				e.Alert = ""
			}
		case runner.NetworkAttempt:
			e = audit.Event{Kind: audit.Network, Alert: audit.DirectNetwork, Program: event.ID, Subject: event.Address}
			if event.Address == ipv6Probe {
				e.Alert = ""
			}
		case runner.Violation:
			e = audit.Event{Kind: audit.Change, Alert: audit.ChangedFile, Subject: event.Path, Reason: event.Error()}
		}
		e.Source = source
		return s.rec.AddOrStop(e)
	}
}
