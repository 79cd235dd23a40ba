package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"
)

// executed handles a process at the end of execve. It has one thread and memory
// of its own, and has not run: what is read now is what will run.
func (t *tracer) executed(p *process) error {
	former, err := unix.PtraceGetEventMsg(p.pid)
	if err != nil {
		return err
	}
	gate := t.gate.Load()
	seen, err := inspect(p.pid, len(gate.allow)+len(gate.deny)+len(gate.ask) > 0)
	if err != nil || seen.Args[0] == "" {
		if _, gone := unix.PtraceGetEventMsg(p.pid); gone != nil {
			return gone // it was killed meanwhile, and never ran
		}
	}
	t.ended(p, Exit{Replaced: true})
	t.lastID++
	e := seen.Exec
	e.ID, e.Parent, e.PID, e.Time = t.lastID, p.program.id, p.pid, time.Now()

	t.mu.Lock()
	if int(former) != p.pid { // a thread has taken its leader's id
		delete(t.tasks, int(former))
	}
	p.program, p.owns = &program{id: e.ID, file: e.File, started: e.Time}, true
	t.mu.Unlock()

	if err != nil {
		e.Verdict, e.Reason = Refused, fmt.Sprint("it cannot be inspected: ", cause(err))
		return t.release(p, e)
	}
	seen.Exec = e
	if p.approval != nil && !slices.ContainsFunc(seen.words(), func(word string) bool { return seen.unclean(word) == p.approval.scriptFile }) {
		p.approval.close() // unless it hands its script on, as env does
		p.approval = nil
	}
	if violation, ok := gate.changedFile(seen); ok {
		e.Verdict, e.Reason = Refused, violation.Error()
		_ = t.report(e) && t.report(violation)
		t.stop("")
		return nil
	}
	if e.Verdict, e.Reason = gate.judge(seen, e.ID == 1); e.Verdict != "" {
		return t.release(p, e)
	}
	approval, err := newApproval(seen, gate.changeable)
	if err != nil {
		e.Verdict, e.Reason = Refused, fmt.Sprint(e.Reason, ": it cannot be held unchanged: ", cause(err))
		return t.release(p, e)
	}
	p.approval.close()
	p.approval, p.asked, t.held[e.ID] = approval, &e, p
	return t.caller.send(message{Kind: msgAsk, Event: e})
}

// takeAnswer releases a held process, if an answer comes within patience.
func (t *tracer) takeAnswer(patience time.Duration) {
	if patience == 0 && len(t.answers) == 0 {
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
		p.asked, e.Verdict = nil, Approved
		if same := p.approval.settle(); !a.yes {
			e.Verdict, e.Reason = Refused, e.Reason+": it was not approved"
		} else if !same {
			e.Verdict, e.Reason = Refused, e.Reason+": a file that it names changed while it waited for approval"
		}
		if err := ignore(t.release(p, e), unix.ESRCH); err != nil {
			t.fail(err)
		}
	case <-time.After(max(patience, time.Millisecond)):
	}
}

// release puts the verdict on record, and only then carries it out.
func (t *tracer) release(p *process, e Exec) error {
	if !t.report(e) {
		return nil
	}
	if e.Verdict == Refused {
		p.approval.close()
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
	if p.approval == nil || !p.approval.scriptChanged() {
		return p.resume(p.pid, 0)
	}
	e := p.approval.Exec
	e.Time, e.Verdict, e.Reason = time.Now(), Refused, "it was killed, since its script changed after it was approved"
	t.report(e)
	return unix.Kill(p.pid, unix.SIGKILL)
}

func nameOf(e Exec) string {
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
