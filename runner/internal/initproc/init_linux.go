// Package initproc is a sandbox's first process. It builds the sandbox, gives up
// its rights, traces all that runs there, and takes that along when it ends.
package initproc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/gate"
	"github.com/fumehood/fumehood/runner/internal/limits"
	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/rights"
	"github.com/fumehood/fumehood/runner/internal/tree"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

type initProcess struct {
	*wire.Plan
	caller, stage *wire.Conn
	stagePID      int
	tracer        *tracer
	meter         *limits.Meter
	cgroup        *limits.Cgroup
	guard         *tree.Guard
}

// Run builds a sandbox in the tier that its plan names, and runs it.
func Run(caller *wire.Conn, tiers map[string]backend.Backend) error {
	in := &initProcess{caller: caller, cgroup: limits.NewCgroup()}
	defer in.removeCgroup()
	// The stage starts up while the root is built.
	if err := errors.Join(protectSelf(), in.startStage()); err != nil {
		return err
	}
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE) // only now, or the command would too
	build, err := caller.Expect(wire.Build)
	if err != nil {
		return err
	}
	in.Plan = build.Plan
	defer in.cleanUpIfOrphaned()
	handOver, err := in.build(tiers[in.Tier], build.Files())
	if err != nil {
		return err
	}
	if err := caller.Send(wire.Message{Kind: wire.Ready, Cgroup: in.cgroup.Path()}, handOver...); err != nil {
		return err
	}
	osutil.CloseAll(handOver...)
	return in.run()
}

// protectSelf keeps the command, which may have our uid, from reading or ending us.
func protectSelf() error {
	// The kernel spares a PID 1 the signals that it has no handler for. Go's would
	// take a queued one for a crash, and would run for every stop of every tracee.
	// The caller may ignore the last two, and the command is not to inherit that.
	var defaultAction [4]uint64
	for _, sig := range []unix.Signal{unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGSTKFLT, unix.SIGCHLD, unix.SIGHUP, unix.SIGINT} {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	}
	unix.Umask(0o022)
	if err := closeAllOnExec(); err != nil {
		return fmt.Errorf("closing inherited descriptors: %w", err)
	}
	return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// closeAllOnExec is for descriptors that the caller inherited and knows nothing
// of. One call could do it, but only from Linux 5.11.
func closeAllOnExec() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func (in *initProcess) startStage() error {
	l, theirs, err := wire.Pair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	in.stage = l
	attr := &syscall.SysProcAttr{Setsid: true, UseCgroupFD: in.cgroup.Dir != nil, CgroupFD: int(in.cgroup.Dir.Fd())}
	if os.Getpid() == 1 { // there are namespaces, and only init is to see the host's groups
		attr.Cloneflags = unix.CLONE_NEWCGROUP
	}
	start := func() (int, error) {
		return syscall.ForkExec("/proc/self/exe", []string{"fumehood", wire.RoleStage}, &syscall.ProcAttr{
			Env: []string{"GOMAXPROCS=1", "GOGC=off"}, Files: []uintptr{0, 1, 2, theirs.Fd()}, Sys: attr,
		})
	}
	if in.stagePID, err = start(); err != nil && attr.UseCgroupFD { // it may be ours to make, and not to enter
		in.cgroup.Remove()
		in.cgroup, attr.UseCgroupFD = limits.EnclosingCgroup(), false
		in.stagePID, err = start()
	}
	return os.NewSyscallError("starting the second process", err)
}

func (in *initProcess) removeCgroup() {
	if in.tracer != nil {
		in.tracer.stop("")
	} else if in.stagePID > 0 {
		_ = unix.Kill(in.stagePID, unix.SIGKILL)
	}
	in.cgroup.Remove()
}

// build returns the sockets and the outbox, as far as the plan asks for them.
func (in *initProcess) build(tier backend.Backend, overlay []*os.File) (handOver []*os.File, err error) {
	site := &backend.Site{Plan: in.Plan, Meter: &limits.Meter{Plan: in.Plan, Cgroup: in.cgroup}, StageLoaded: func() error {
		_, err := in.stage.Expect(wire.Ready)
		return err
	}}
	if err := in.cgroup.Limit(in.Limits); err != nil {
		return nil, fmt.Errorf("setting the limits of its cgroup: %w", err)
	}
	var layers *tree.Layers
	if in.meter = site.Meter; in.Overlay {
		if layers, err = in.openOverlay(site, overlay); err != nil {
			return nil, err
		}
	}
	built, err := tier.Build(site)
	if err != nil {
		return nil, err
	}
	handOver, port, err := in.openForCaller()
	if err != nil {
		return nil, err
	}
	if in.tracer, err = trace(in.stagePID, in.caller, in.Limits.Processes); err != nil {
		return nil, err
	}
	_ = in.stage.Send(wire.Message{Kind: wire.Build, Confinement: &built.Confinement}) // its answer says why not
	capabilities, calls := in.cgroup.Rights()
	if err := rights.Keep(in.Owner, tracingCapabilities|capabilities, tracingCalls(), built.Calls, calls); err != nil {
		return nil, err
	}
	if in.guard, err = tree.NewGuard(in.Plan, layers); err != nil {
		return nil, err
	}
	ready, err := in.stage.Expect(wire.Ready)
	if err == nil && built.Serve != nil {
		go func() {
			report := func(tid int, to wire.Address) { in.tracer.reportAttempt(tid, wire.Attempt{Address: to}) }
			if err := built.Serve(ready.Files()[0], port, report); err != nil {
				in.tracer.fail(err)
			}
		}()
	}
	return handOver, err
}

// openOverlay takes the directory of the upper layers, and either a mount of each
// overlay or the merged views with the namespace to borrow them from.
func (in *initProcess) openOverlay(site *backend.Site, files []*os.File) (_ *tree.Layers, err error) {
	changes, mounts := files[0], slices.Clone(files[1:1+in.Lent()])
	if len(files) > 1+len(mounts) {
		defer osutil.CloseAll(files[1:]...)
		for i, merged := range mounts {
			if mounts[i], err = mount.Borrow(nil, files[len(files)-1], merged); err != nil {
				return nil, err
			}
		}
	}
	if site.Overlay, site.Mounts = mounts[0], mounts[1:]; in.ChangesOnDisk {
		in.meter.Changes = changes
	} else {
		in.meter.Disks = append(in.meter.Disks, changes)
	}
	if in.Unguarded {
		return nil, nil
	}
	return tree.OpenLayers(in.Tree, in.Base, site.Overlay, changes, in.Writable)
}

func (in *initProcess) openForCaller() (files []*os.File, port int, err error) {
	if files, err = in.openEndpoints(); err != nil { // first, or the listener might take one's port
		return nil, 0, err
	}
	if in.Listen {
		listener, address, err := osutil.Listen(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
		if err != nil {
			return nil, 0, err
		}
		files, port = append(files, listener), address.(*unix.SockaddrInet4).Port
	}
	if in.OutboxSize > 0 {
		outbox, err := os.Open(in.Paths.Outbox)
		return append(files, outbox), port, err
	}
	return files, port, nil
}

// run starts the command, and serves the caller until every process is dead.
func (in *initProcess) run() error {
	go func() {
		for {
			m, err := in.caller.Receive()
			if err != nil {
				in.tracer.fail(err)
				return
			}
			switch m.Kind {
			case wire.Start:
				in.tracer.gate.Store(gate.New(in.Plan, m.Command, in.guard))
				go in.watchLinks()
				go in.watchLimits()
				if err := in.stage.Send(m, m.Files()...); err != nil {
					in.tracer.fail(err)
				}
				osutil.CloseAll(m.Files()...)
			case wire.Signal:
				_ = unix.Kill(-in.stagePID, m.Signal)
			case wire.Stop:
				in.tracer.stop("")
			case wire.Answer:
				// The tracer takes none while it holds no process, and we must go on reading.
				go func() { in.tracer.answers <- answer{m.ID, m.Yes} }()
			}
		}
	}()
	result, err := in.tracer.wait()
	if _, stageErr := in.stage.Receive(); err == nil && !errors.Is(stageErr, wire.ErrClosed) {
		err = stageErr
	}
	if err != nil {
		return err
	}
	violations, err := in.guard.ChangedLinks()
	if err != nil {
		return fmt.Errorf("checking the tree's links: %w", err)
	}
	for _, v := range violations {
		in.tracer.report(wire.Event{Violation: &v})
	}
	if result.Limit == "" {
		if result.Limit, err = in.meter.Read(nil, true); err != nil {
			return err
		}
	}
	if result.Limit == "" && result.Status != 0 && in.tracer.sawKill && in.cgroup.KilledForMemory() {
		result.Limit = wire.LimitHostMemory
	}
	return in.caller.Send(wire.Message{Kind: wire.Done, Result: result})
}

func (in *initProcess) watchLinks() {
	if found := in.guard.Watch(); len(found) > 0 {
		in.tracer.report(wire.Event{Violation: &found[0]})
		in.tracer.stop("")
	}
}

func (in *initProcess) watchLimits() {
	if limit, err := in.meter.Watch(in.tracer.pids); err != nil {
		in.tracer.fail(err)
	} else if limit != "" {
		in.tracer.stop(limit)
	}
}

// cleanUpIfOrphaned removes what the caller would have, had it lived.
func (in *initProcess) cleanUpIfOrphaned() {
	if in.tracer != nil && errors.Is(in.tracer.failure(), wire.ErrClosed) {
		_ = osutil.RemoveTree(in.State)
	}
}
