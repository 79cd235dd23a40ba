package initproc

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// executed handles a process at the end of execve. It has one thread and memory
// of its own, and has not run: what is read now is what will run.
func (t *tracer) executed(p *process) error {
	former, err := unix.PtraceGetEventMsg(p.pid)
	if err != nil {
		return err
	}
	gate := t.gate.Load()
	seen, err := gate.Inspect(p.pid)
	if err != nil || seen.Args[0] == "" {
		if _, gone := unix.PtraceGetEventMsg(p.pid); gone != nil {
			return gone // it was killed meanwhile, and never ran
		}
	}
	t.ended(p, wire.Exit{Replaced: true})
	t.lastID++
	e := seen.Exec
	e.ID, e.Parent, e.PID, e.Time = t.lastID, p.program.id, p.pid, time.Now().UnixNano()

	t.mu.Lock()
	if int(former) != p.pid { // a thread has taken its leader's id
		delete(t.tasks, int(former))
	}
	p.program, p.owns = &program{id: e.ID, file: e.File, started: time.Now()}, true
	t.mu.Unlock()

	if err != nil {
		e.Verdict, e.Reason = wire.Refused, fmt.Sprint("it cannot be inspected: ", osutil.Cause(err))
		return t.release(p, e)
	}
	seen.Exec = e
	if !p.approval.HandsOnTo(seen) {
		p.approval.Close()
		p.approval = nil
	}
	if violation, ok := gate.ChangedFile(seen); ok {
		e.Verdict, e.Reason = wire.Refused, violation.Error()
		_ = t.report(wire.Event{Exec: &e}) && t.report(wire.Event{Violation: &violation})
		t.stop("")
		return nil
	}
	if e.Verdict, e.Reason = gate.Judge(seen, e.ID == 1); e.Verdict != "" {
		return t.release(p, e)
	}
	approval, err := gate.Hold(seen)
	if err != nil {
		e.Verdict, e.Reason = wire.Refused, fmt.Sprint(e.Reason, ": it cannot be held unchanged: ", osutil.Cause(err))
		return t.release(p, e)
	}
	p.approval.Close()
	p.approval, p.asked, t.held[e.ID] = approval, &e, p
	return t.caller.Send(wire.Message{Kind: wire.Ask, Event: wire.Event{Exec: &e}})
}

// takeAnswer releases a held process, if an answer comes within timeout.
func (t *tracer) takeAnswer(timeout time.Duration) {
	if timeout == 0 && len(t.answers) == 0 {
		return
	}
	select {
	case a := <-t.answers:
		p := t.held[a.id]
		if p == nil {
			return
		}
		e := *p.asked
		delete(t.held, a.id)
		p.asked, e.Verdict = nil, wire.Approved
		if same := p.approval.Settle(); !a.yes {
			e.Verdict, e.Reason = wire.Refused, e.Reason+": it was not approved"
		} else if !same {
			e.Verdict, e.Reason = wire.Refused, e.Reason+": a file that it names changed while it waited for approval"
		}
		if err := osutil.Ignore(t.release(p, e), unix.ESRCH); err != nil {
			t.fail(err)
		}
	case <-time.After(max(timeout, time.Millisecond)):
	}
}

// release puts the verdict on record, and only then carries it out.
func (t *tracer) release(p *process, e wire.Exec) error {
	if !t.report(wire.Event{Exec: &e}) {
		return nil
	}
	if e.Verdict == wire.Refused {
		p.approval.Close()
		p.approval = nil
		if err := replaceProgram(p.pid, fmt.Sprintf("fumehood: refused %s: %s", nameOf(e), e.Reason)); err != nil {
			return unix.Kill(p.pid, unix.SIGKILL)
		}
	}
	return p.resume(p.pid, 0)
}

// checkScript handles a stop, before or after a system call, of a process that
// runs an approved script. What it reads after a change must not take effect.
func (t *tracer) checkScript(p *process) error {
	if !p.approval.ScriptChanged() {
		return p.resume(p.pid, 0)
	}
	e := p.approval.Exec
	e.Time, e.Verdict, e.Reason = time.Now().UnixNano(), wire.Refused, "it was killed, since its script changed after it was approved"
	t.report(wire.Event{Exec: &e})
	return unix.Kill(p.pid, unix.SIGKILL)
}

func nameOf(e wire.Exec) string {
	if e.Script != "" {
		return e.Script
	} else if e.File != "" {
		return e.File
	}
	return "a program"
}

// replaceProgram overwrites the first instructions of a process with ones that
// complain and exit, so that a refusal looks like any other failed command.
func replaceProgram(pid int, complaint string) error {
	const longest = 600
	text := []byte(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, complaint[:min(len(complaint), longest)]) + "\n")
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(pid, &regs); err != nil {
		return err
	}
	if regs.PC() == 0 {
		return errors.New("a program of another architecture")
	}
	_, err := unix.PtracePokeText(pid, uintptr(regs.PC()), append(refusalCode(len(text)), text...))
	return err
}
