package checkout

import (
	"os/exec"
	"runtime"
	"syscall"
)

// killWithParent makes cmd die with this process, and its helpers die with it when it
// is cancelled. Call the result once cmd has ended.
func killWithParent(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	runtime.LockOSThread() // Pdeathsig follows the thread, not the process
	return runtime.UnlockOSThread
}
