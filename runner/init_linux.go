package runner

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/mediator"
)

// initProcess is a sandbox's first process. It builds the sandbox, traces all
// that runs in it, and takes it along when it ends.
type initProcess struct {
	*plan
	caller, stage *link
	stagePID      int
	tracer        *tracer
	meter         meter
	tree          *layers // nil without an overlay
	guard         *treeGuard
	port          int // of the caller's listener
	handOver      []*os.File
}

func playInit(caller *link) error {
	in := &initProcess{caller: caller}
	// The stage starts up while the root is built.
	if err := errors.Join(shield(), in.startStage()); err != nil {
		return err
	}
	build, err := caller.expect(msgBuild)
	if err != nil {
		return err
	}
	in.plan = build.Plan
	defer in.cleanUpIfOrphaned()
	if err := in.build(build.files); err != nil {
		return err
	}
	if err := caller.send(message{Kind: msgReady}, in.handOver...); err != nil {
		return err
	}
	closeAll(in.handOver...)
	return in.run()
}

// shield keeps the command, which may have our uid, from reading or ending us.
func shield() error {
	// Caught, not ignored, since the command would inherit that.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	// The kernel spares a PID 1 the signals that it has no handler for. Go's would
	// take a queued one for a crash, and would run for every stop of every tracee.
	var defaultAction [4]uint64
	for _, sig := range []unix.Signal{unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGSTKFLT, unix.SIGCHLD} {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	}
	unix.Umask(0o022)
	// The caller may have inherited descriptors that it knows nothing of.
	return errors.Join(unix.CloseRange(3, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func (in *initProcess) startStage() error {
	l, theirs, err := linkPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	in.stage = l
	in.stagePID, err = syscall.ForkExec("/proc/self/exe", []string{"fumehood", roleStage}, &syscall.ProcAttr{
		Env: []string{"GOMAXPROCS=1", "GOGC=off"}, Files: []uintptr{0, 1, 2, theirs.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	return os.NewSyscallError("starting the second process", err)
}

func (in *initProcess) build(overlay []*os.File) (err error) {
	var mount *os.File
	if in.Overlay {
		mount = overlay[0]
		if in.tree, err = openLayers(in.Tree, mount, overlay[1], in.Writable); err != nil {
			return err
		}
		in.meter.disks = append(in.meter.disks, overlay[1])
	}
	confined := &confinement{Owner: in.Owner, Mediated: in.State != ""}
	if confined.Mediated {
		confined.Landlock, err = in.landlockAlone()
		if _, stageErr := in.stage.expect(msgReady); err == nil {
			err = stageErr
		}
	} else {
		confined.Landlock, err = in.enterNamespaces(mount)
	}
	if err != nil {
		return err
	}
	if err := in.openDoors(); err != nil {
		return err
	}
	if in.guard, err = newTreeGuard(in.plan, in.tree); err != nil {
		return err
	}
	if in.tracer, err = trace(in.stagePID, in.caller, in.Limits.Processes); err != nil {
		return err
	}
	ready, err := in.stage.call(message{Kind: msgBuild, Confinement: confined})
	if err == nil && confined.Mediated {
		go in.mediate(ready.files[0])
	}
	return err
}

func (in *initProcess) writableDirs() []string {
	return slices.DeleteFunc([]string{in.Paths.Home, in.Paths.Temp, in.Paths.Outbox}, func(dir string) bool { return dir == "" })
}

// enterNamespaces returns a Landlock policy that repeats what the mounts say,
// as a second lock.
func (in *initProcess) enterNamespaces(overlay *os.File) (landlock.Policy, error) {
	policy := landlock.Policy{ABI: in.ABI, Read: []string{"/"}, Devices: []string{"/dev"}, Write: append(in.writableDirs(), "/dev/shm", "/var/tmp")}
	if !in.ReadOnly {
		policy.Write = append(policy.Write, in.Paths.Workspace)
	}
	for _, dir := range in.Scratch {
		policy.Write = append(policy.Write, in.Paths.Workspace+"/"+dir)
	}
	root, err := buildRoot(in.plan, overlay)
	if err != nil {
		return policy, err
	}
	in.meter.disks, in.meter.outbox = append(in.meter.disks, root.disk), root.outbox
	if err := errors.Join(unix.Sethostname([]byte(hostname)), raiseLoopback()); err != nil {
		return policy, fmt.Errorf("setting up the network: %w", err)
	}
	if _, err := in.stage.expect(msgReady); err != nil { // it has loaded, and needs the host no more
		return policy, err
	}
	return policy, root.enter()
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func (in *initProcess) landlockAlone() (landlock.Policy, error) {
	in.meter.state = in.State
	paths, err := in.View.paths()
	return landlock.Policy{
		ABI: in.ABI, NoTCP: true, Devices: devices, Write: in.writableDirs(),
		Read: append(paths, in.Tree, "/proc", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf"),
	}, err
}

// openDoors makes the listener and the outbox ready to be handed over.
func (in *initProcess) openDoors() error {
	if in.Listen {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer listener.Close()
		file, err := listener.File()
		if err != nil {
			return err
		}
		in.port, in.handOver = listener.Addr().(*net.TCPAddr).Port, append(in.handOver, file)
	}
	if in.OutboxSize > 0 {
		outbox, err := os.Open(in.Paths.Outbox)
		in.handOver = append(in.handOver, outbox)
		return err
	}
	return nil
}

func (in *initProcess) mediate(listener *os.File) {
	defer listener.Close()
	config := mediator.Config{Listen: in.AllowListen, Writable: in.writableDirs(), Refused: func(r mediator.Refusal) {
		if r.Syscall == "connect" {
			in.tracer.reportNetwork(r.PID, r.Target)
		}
	}}
	if in.Listen {
		config.Ports = []int{in.port}
	}
	if err := mediator.Serve(int(listener.Fd()), config); err != nil {
		in.tracer.fail(err)
	}
}

// run starts the command, and serves the caller until every process is dead.
func (in *initProcess) run() error {
	go func() {
		for {
			m, err := in.caller.receive()
			if err != nil {
				in.tracer.fail(err)
				return
			}
			switch m.Kind {
			case msgStart:
				in.tracer.gate.Store(newGate(in.plan, m.Start, in.guard))
				go in.guard.watch(in.tracer)
				go in.meter.watch(in.plan, in.tracer)
				if err := in.stage.send(m, m.files...); err != nil {
					in.tracer.fail(err)
				}
				closeAll(m.files...)
			case msgSignal:
				_ = unix.Kill(-in.stagePID, m.Signal)
			case msgStop:
				in.tracer.stop("")
			case msgAnswer:
				// The tracer takes none while it holds no process, and we must go on reading.
				go func() { in.tracer.answers <- answer{m.ID, m.Yes} }()
			}
		}
	}()
	result, err := in.tracer.wait()
	if _, stageErr := in.stage.receive(); err == nil && !errors.Is(stageErr, errLinkLost) {
		err = stageErr
	}
	if err != nil {
		return err
	}
	violations, err := in.guard.changedLinks()
	if err != nil {
		return fmt.Errorf("checking the tree's links: %w", err)
	}
	for _, v := range violations {
		in.tracer.report(v)
	}
	if result.Limit == "" {
		result.Limit = in.meter.storageLimit(in.plan)
	}
	return in.caller.send(message{Kind: msgDone, Result: result})
}

// cleanUpIfOrphaned removes what the caller would have, had it lived.
func (in *initProcess) cleanUpIfOrphaned() {
	if in.tracer != nil && errors.Is(in.tracer.failure(), errLinkLost) {
		_ = in.removeState()
	}
}
