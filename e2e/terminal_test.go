//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// openTerminal returns the two sides of a new terminal.
func openTerminal(t *testing.T) (person, tty *os.File) {
	t.Helper()
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { person.Close() })
	number, _ := unix.IoctlGetInt(int(person.Fd()), unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(int(person.Fd()), unix.TIOCSPTLCK, 0)
	if tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	return person, tty
}

func TestApprovalAtTheTerminal(t *testing.T) {
	l := newLocal(t, oneFile)
	person, tty := openTerminal(t)
	cmd := l.call(`/bin/echo first; /bin/echo $'\e[2Jsecond'; true`, "--ask-exec", "echo").Command(t)
	cmd.Stdin, cmd.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	_, _ = io.WriteString(person, "y\nn\n")
	out, err := cmd.Output()
	if tty.Close(); err != nil || string(out) != "first\n" {
		t.Errorf("got %q, %v", out, err)
	}
	screen, _ := io.ReadAll(person)
	testkit.Contains(t, string(screen), `\x1b[2Jsecond`, "Allow it?")
}

func TestALongScanShowsItsProgressAtTheTerminal(t *testing.T) {
	t.Parallel()
	person, tty := openTerminal(t)
	cmd := testkit.Call{Args: []string{"scan", "/dev/stdin"}}.Command(t)
	cmd.Stderr = tty
	log, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	tty.Close()
	go func() { // until the meter has shown, and the pipe is closed
		for _, err := fmt.Fprintln(log, "ok"); err == nil; _, err = fmt.Fprintln(log, "ok") {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	defer time.AfterFunc(time.Minute, func() { log.Close() }).Stop()
	screen := bufio.NewReader(person)
	meter, _ := screen.ReadString('B')
	log.Close()
	rest, _ := io.ReadAll(screen)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	testkit.Contains(t, meter+string(rest), "\rfumehood: 0 MB read", "\r\x1b[K")
}
