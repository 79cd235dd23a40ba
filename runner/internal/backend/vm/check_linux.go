package vm

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// The caller keeps something for each of these, so their number is bounded.
const (
	maxQuestions  = 4096 // without an answer
	maxAsked      = 256 << 20
	maxViolations = 10_000
	maxPath       = 8 << 10
)

// checker holds a guest to what an honest init could say.
type checker struct {
	started    atomic.Bool // the caller has sent the command
	questions  atomic.Int64
	booted     bool
	asked      int // bytes, in all questions
	violations int
}

// next returns the next message, which has no field but those of its kind.
func (c *checker) next(from *channel.Conn) (wire.Message, error) {
	frame, err := from.Receive()
	if errors.Is(err, io.EOF) {
		return wire.Message{}, err
	}
	if err == nil && frame.Kind == channel.Said && frame.Said.Kind == wire.Failed {
		return wire.Message{}, fmt.Errorf("in the virtual machine: %.2000q", frame.Data)
	}
	var m wire.Message
	if err == nil {
		m, err = c.accept(frame)
	}
	if err != nil {
		return m, fmt.Errorf("the virtual machine was ended, since it sent what no honest one would (%w); its kernel may have been taken over", err)
	}
	return m, nil
}

func (c *checker) accept(frame channel.Frame) (m wire.Message, err error) {
	said, ok := frame.Said, false
	switch m.Kind = said.Kind; {
	case frame.Kind != channel.Said:
	case said.Kind == wire.Ready:
		ok, c.booted = !c.booted, true
	case !c.booted || !c.started.Load():
	case said.Kind == wire.Ask:
		c.asked += frame.Size()
		m.Event.Exec = said.Event.Exec
		ok = m.Event.Exec != nil && m.Event.Exec.Verdict == "" && c.questions.Add(1) <= maxQuestions && c.asked <= maxAsked
	case said.Kind == wire.Report:
		m.Event, ok = c.event(said.Event)
	case said.Kind == wire.Done:
		limits := []wire.Limit{"", wire.LimitMemory, wire.LimitProcesses, wire.LimitDisk, wire.LimitHostMemory, wire.LimitOutbox}
		m.Result, ok = said.Result, isEnd(said.Result.Status, int(said.Result.Signal)) && slices.Contains(limits, said.Result.Limit)
	}
	if !ok {
		return wire.Message{}, errors.New("a message that is malformed, out of turn or one too many")
	}
	return m, nil
}

func (c *checker) event(e wire.Event) (_ wire.Event, ok bool) {
	switch {
	case e.Exec != nil:
		return wire.Event{Exec: e.Exec}, slices.Contains([]string{wire.Allowed, wire.Approved, wire.Refused}, e.Exec.Verdict)
	case e.Exit != nil:
		return wire.Event{Exit: e.Exit}, isEnd(e.Exit.Status, int(e.Exit.Signal))
	case e.Attempt != nil:
		return wire.Event{Attempt: e.Attempt}, len(e.Attempt.File)+len(e.Attempt.Syscall) <= maxPath
	case e.Violation != nil:
		c.violations++
		return wire.Event{Violation: e.Violation}, c.violations <= maxViolations && len(e.Violation.Path)+len(e.Violation.Target) <= maxPath
	}
	return e, false
}

func isEnd(status, signal int) bool {
	return 0 <= status && status <= 255 && 0 <= signal && signal <= 64
}
