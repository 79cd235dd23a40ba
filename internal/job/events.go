package job

import (
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

// record puts an event on record (P5), and stops the run if that fails.
func (j *job) record(e audit.Event) { _ = j.recordOrFail(e) }

// recordOrFail also returns why the run stops, to a caller that must not go on.
func (j *job) recordOrFail(e audit.Event) error {
	err := j.audit.Record(e)
	if err == nil && e.Alert != "" && j.policy.OnAlert == policy.OnAlertBlock {
		err = blocked("on-alert is block, and there was an alert of %s: %s", e.Alert.Title(), e.Subject)
	}
	if err != nil {
		j.abort(err)
	}
	return err
}

func (j *job) brokerEvent(b broker.Event) error {
	e := audit.Event{Kind: audit.Request, Alert: audit.AlertKind(b.Alert), Subject: b.Subject, Source: b.Service, Decision: string(b.Kind), Reason: b.Reason}
	switch b.Kind {
	case broker.Secret:
		e.Kind, e.Decision = audit.Redaction, ""
	case broker.ToolCall:
		e = audit.Event{Kind: audit.Tool, Subject: b.Subject, Source: "model traffic", Call: b.CallID, Input: b.Detail}
	case broker.ToolResult:
		e = audit.Event{Kind: audit.Tool, Subject: b.Subject, Source: "model traffic", Call: b.CallID, Output: b.Detail}
	}
	return j.recordOrFail(e)
}

// sandboxEvents records what happens in a sandbox. The source tells a tool's
// sandbox from the agent's, for which it is empty.
func (j *job) sandboxEvents(source string) func(runner.Event) error {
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
		case runner.NetworkAttempt:
			e = audit.Event{Kind: audit.Network, Alert: audit.DirectNetwork, Program: event.ID, Subject: event.Address}
		case runner.Violation:
			e = audit.Event{Kind: audit.Change, Alert: audit.ChangedFile, Subject: event.Path, Reason: event.Error()}
		}
		e.Source = source
		return j.recordOrFail(e)
	}
}
