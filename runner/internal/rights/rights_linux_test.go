package rights

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// report says which calls work, on a thread that is older than any filter.
func report(keep bool) {
	locked, proceed, said := make(chan bool), make(chan bool), make(chan string)
	go func() {
		runtime.LockOSThread()
		locked <- true
		<-proceed
		_, socketErr := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		_, groupErr := unix.Getpgid(0)
		said <- fmt.Sprint("socket ", socketErr == nil, ", exec ", errors.Is(unix.Exec("/absent", nil, nil), unix.ENOENT), ", getpgid ", groupErr == nil)
	}()
	if <-locked; keep {
		if err := Keep(wire.Owner{}, 0, bpf.Allow(unix.SYS_GETPGID)); err != nil {
			panic(err)
		}
	}
	runtime.GC()
	close(proceed)
	fmt.Print(<-said)
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "report" {
		report(os.Args[2] == "keep")
		return
	}
	os.Exit(m.Run())
}

func TestOnlyListedCallsAreLeft(t *testing.T) {
	for mode, want := range map[string]string{"control": "socket true, exec true, getpgid true", "keep": "socket false, exec false, getpgid true"} {
		if got, err := exec.Command("/proc/self/exe", "report", mode).CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s: got %q and %v, want %q", mode, got, err, want)
		}
	}
}
