package initproc

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/gate"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// tracer follows every thread in the sandbox. The kernel takes ptrace requests
// only from the thread that attached, which is the one that runs loop.
type tracer struct {
	caller   *wire.Conn
	command  int // the pid of the stage, and then of the command
	maxTasks int
	gate     atomic.Pointer[gate.Gate] // set before the command starts
	answers  chan answer
	done     chan struct{}

	// Only loop uses these.
	held   map[uint64]*process // by the ID of the Exec that was asked about
	early  map[int]bool        // threads that showed up before their parent told of them
	lastID uint64

	mu       sync.Mutex
	tasks    map[int]*process // by thread id
	stopping bool
	sawKill  bool // a process died of a SIGKILL that was not ours
	result   wire.Result
	err      error
}

type process struct {
	pid      int
	program  *program       // the one that it executed, or else that of its parent
	owns     bool           // it executed program itself
	asked    *wire.Exec     // what it is held for
	approval *gate.Approval // of what it is held for, or runs
}

// resume lets one of the process's threads go on.
func (p *process) resume(tid int, signal unix.Signal) error {
	if tid == p.pid && p.approval.WatchesScript() {
		return ptrace(unix.PTRACE_SYSCALL, tid, uintptr(signal))
	}
	return ptrace(unix.PTRACE_CONT, tid, uintptr(signal))
}

type program struct {
	id       uint64
	file     string
	started  time.Time
	reported map[wire.Attempt]bool // guarded by tracer.mu
}

type answer struct {
	id  uint64
	yes bool
}

const traceOptions = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// trace attaches to the stage and follows it, and all that it starts.
func trace(stage int, caller *wire.Conn, maxTasks int) (*tracer, error) {
	t := &tracer{
		caller: caller, command: stage, maxTasks: maxTasks, answers: make(chan answer, 64), done: make(chan struct{}),
		held: map[uint64]*process{}, early: map[int]bool{}, tasks: map[int]*process{stage: {pid: stage, program: &program{}}},
	}
	attached := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: when the thread ends, the kernel kills the tracees
		err := ptrace(unix.PTRACE_SEIZE, stage, traceOptions)
		if attached <- err; err == nil {
			t.loop()
			close(t.done)
		}
	}()
	if err := <-attached; err != nil {
		return nil, fmt.Errorf("tracing the command (is kernel.yama.ptrace_scope above 1?): %w", err)
	}
	return t, nil
}

func (t *tracer) loop() {
	var w waiter
	for {
		options := unix.WALL
		if len(t.held) > 0 { // an answer cannot interrupt wait4
			options |= unix.WNOHANG
			t.takeAnswer(0)
		}
		tid, status, err := w.next(options)
		switch {
		case errors.Is(err, unix.ECHILD):
			return
		case errors.Is(err, unix.EINTR):
		case err != nil:
			t.fail(err)
			return
		case tid == 0:
			t.takeAnswer(time.Millisecond)
		case !status.Stopped():
			t.exited(tid, status)
		default:
			// ESRCH: it was killed meanwhile, and wait4 will say so.
			if err := osutil.Ignore(t.stopped(tid, status), unix.ESRCH); err != nil {
				t.fail(err)
			}
		}
	}
}

// stopped resumes a thread, unless it must wait or die.
func (t *tracer) stopped(tid int, status unix.WaitStatus) error {
	p, err := t.admit(tid)
	if err != nil || p == nil {
		_ = unix.Kill(tid, unix.SIGKILL)
		return err
	}
	switch signal := status.StopSignal(); int(status >> 16) {
	case 0:
		if signal == unix.SIGTRAP|0x80 {
			return t.checkScript(p)
		}
		if signal == unix.SIGSYS {
			if signal, err = t.trapped(tid); err != nil {
				return err
			}
		}
		return p.resume(tid, signal)
	case unix.PTRACE_EVENT_STOP:
		if signal != unix.SIGTRAP { // job control: it is to stay stopped
			return ptrace(unix.PTRACE_LISTEN, tid, 0)
		}
		if p.pid == tid && !p.owns {
			defer gate.Prepare(tid) // while it runs towards its exec
		}
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK, unix.PTRACE_EVENT_CLONE:
		child, err := unix.PtraceGetEventMsg(tid)
		if err != nil {
			return err
		}
		t.adopt(int(child), p, status>>16 == unix.PTRACE_EVENT_CLONE && unix.Tgkill(p.pid, int(child), 0) == nil)
	case unix.PTRACE_EVENT_EXEC:
		return t.executed(p)
	case unix.PTRACE_EVENT_SECCOMP:
		if err := t.judgeSyscall(tid); err != nil {
			return err
		}
	}
	return p.resume(tid, 0)
}

// adopt notes a new thread when its parent tells of it, which spares admit a look in /proc.
func (t *tracer) adopt(tid int, parent *process, isThread bool) {
	if t.early[tid] { // it may even be gone
		delete(t.early, tid)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tasks[tid] = parent; !isThread {
		t.tasks[tid] = &process{pid: tid, program: parent.program}
	}
}

// admit returns the process of a thread, or nil if the sandbox is stopping. A
// new thread is stopped before its first instruction, so none goes uncounted.
func (t *tracer) admit(tid int) (*process, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tasks[tid] == nil {
		task, err := proc.Status(tid)
		if err != nil {
			return nil, err
		}
		p := t.tasks[task.PID]
		if p == nil {
			p = &process{pid: task.PID, program: &program{}}
			if parent := t.tasks[task.Parent]; parent != nil {
				p.program = parent.program
			}
		}
		t.tasks[tid], t.early[tid] = p, true
	}
	if t.maxTasks > 0 && len(t.tasks) > t.maxTasks {
		t.stopLocked(wire.LimitProcesses)
	}
	if t.stopping {
		return nil, nil
	}
	return t.tasks[tid], nil
}

func (t *tracer) exited(tid int, status unix.WaitStatus) {
	t.mu.Lock()
	p := t.tasks[tid]
	delete(t.tasks, tid)
	t.sawKill = t.sawKill || !t.stopping && status.Signal() == unix.SIGKILL
	t.mu.Unlock()
	if p == nil {
		t.early[tid] = true
	}
	if p == nil || p.pid != tid {
		return
	}
	exit := wire.Exit{Status: status.ExitStatus()}
	if status.Signaled() {
		exit.Status, exit.Signal = 128+int(status.Signal()), status.Signal()
	}
	p.approval.Close()
	if p.asked != nil {
		delete(t.held, p.asked.ID)
		p.asked.Verdict, p.asked.Reason = wire.Refused, p.asked.Reason+": it ended before an answer came"
		t.report(wire.Event{Exec: p.asked})
	}
	t.ended(p, exit)
	if tid == t.command {
		t.mu.Lock()
		t.result.Status, t.result.Signal = exit.Status, exit.Signal
		t.mu.Unlock()
		t.stop("")
	}
}

func (t *tracer) ended(p *process, exit wire.Exit) {
	if p.owns {
		exit.ID, exit.Duration = p.program.id, time.Since(p.program.started)
		t.report(wire.Event{Exit: &exit})
	}
}

// report tells the caller, and stops the sandbox if it cannot.
func (t *tracer) report(event wire.Event) bool {
	err := t.caller.Send(wire.Message{Kind: wire.Report, Event: event})
	if err != nil {
		t.fail(wire.ErrClosed)
	}
	return err == nil
}

// pids lists a thread of each process: not the first if there are more, since
// /proc says nothing about a process by a first thread that has ended.
func (t *tracer) pids() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	threads := map[*process]int{}
	for tid, p := range t.tasks {
		if threads[p] == 0 || tid != p.pid {
			threads[p] = tid
		}
	}
	return slices.Collect(maps.Values(threads))
}

// stop kills every process, because of limit if it names one.
func (t *tracer) stop(limit wire.Limit) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopLocked(limit)
}

func (t *tracer) stopLocked(limit wire.Limit) {
	if t.stopping {
		return
	}
	t.stopping, t.result.Limit = true, limit
	for tid := range t.tasks {
		_ = unix.Kill(tid, unix.SIGKILL)
	}
}

func (t *tracer) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.err = err
	}
	t.stopLocked("")
}

func (t *tracer) failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// wait returns when every process is dead.
func (t *tracer) wait() (wire.Result, error) {
	<-t.done
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result, t.err
}
