//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestAnEarlyErrorLeavesNoReviewLookingCurrent(t *testing.T) {
	h := newHosted(t, false, map[string]string{"keyed.yml": "comment-key: ours\n", "broken.yml": "timeout: soon\n"}, nil)
	testkit.Symlink(t, t.TempDir(), h.repo+"/app")
	h.push(nil)
	h.dir = h.pull.Checkout()
	for _, flags := range []string{
		"--policy keyed.yml --agent claude", "--comment-key ours --policy broken.yml", "--comment-key ours --timeout soon",
		"--comment-key ours --dir app -- true", "--comment-key ours --rules absent.toml -- true", "--comment-key ours --out main.txt -- true",
	} {
		h.again().run(0, says("Fine."), "--comment-key", "ours")
		testkit.Lacks(t, h.pull.OnlyComment().Body, "Outdated")
		testkit.Call{Dir: h.dir, Env: append(h.again().env, "PATH=/usr/bin:/bin"), Args: strings.Fields("run " + flags)}.Expect(t, 125)
		if !strings.Contains(h.pull.OnlyComment().Body, "Outdated") {
			t.Errorf("after %s, the review looks current", flags)
		}
	}
}

func TestInputThatCannotBeReadIsNoEndOfFile(t *testing.T) {
	l := newLocal(t, oneFile)
	cmd := l.call("cat; " + says("Read it all.")).Command(t)
	dir, err := os.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	cmd.Stdin = dir
	out, _ := cmd.CombinedOutput()
	if testkit.Lacks(t, string(out), "Read it all."); cmd.ProcessState.ExitCode() != 125 {
		t.Errorf("%v\n%s", cmd.ProcessState, out)
	}
}
