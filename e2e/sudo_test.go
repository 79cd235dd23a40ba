//go:build linux && sudo

package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// TestThroughSudo needs the machine that scripts/test-tiers prepares.
func TestThroughSudo(t *testing.T) {
	temp := t.TempDir()
	l := newLocal(t, oneFile, "TMPDIR="+temp)
	testkit.Contains(t, l.run(125, "true", "--isolation", "namespaces").Stderr, "operation not permitted")
	l.stdin = "from stdin\n"
	result := l.run(0, `cat; id -u; git status --short; umask 077; echo two >a.txt; echo Private. >$FUMEHOOD_OUTBOX/review.md`, "--workspace", "overlay", "--writable", "a.txt")
	testkit.Contains(t, result.Stdout+l.report().Isolation+testkit.ReadFile(t, l.out, "changes.patch"), fmt.Sprintf("from stdin\n%d\nPrivate.", os.Getuid()), "sudo", "+two")
	testkit.Contains(t, testkit.Call{Args: []string{"doctor"}}.Expect(t, 0).Stdout, "a run gets the sudo tier")

	mark := testkit.Secret()
	cmd, rest := started(t, l.call("echo ready; exec -a "+mark+" sleep 600", "--workspace", "overlay"))
	_ = cmd.Process.Signal(syscall.SIGKILL)
	rest()
	waitUntilGone(t, mark)
	waitUntilGone(t, "__sandbox-sudo")

	l.run(0, "true") // it clears what the killed run left
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
