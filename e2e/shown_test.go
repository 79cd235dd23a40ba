//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestTheToolCacheComesWithoutSettings(t *testing.T) {
	r := newSelfHosted(t)
	tool := r.root + "/_work/_tool/greet/1.0/x64"
	testkit.WriteFiles(t, tool, map[string]string{"etc/npmrc": "a private setting\n", "share/note": "a public note\n"})
	seen := r.call(t, "greet; cat "+tool+"/share/note "+tool+"/etc/npmrc || true").Expect(t, 0).Stdout
	testkit.Contains(t, seen, "hello from the tool cache", "a public note")
	testkit.Lacks(t, seen, "a private setting")
}

func TestACommittedLinkCannotChangeThroughItsTarget(t *testing.T) {
	l := newLocal(t, map[string]string{"README.md": "hello\n"})
	testkit.Symlink(t, "gen/c", l.dir+"/system_check.conf")
	testkit.Commit(t, l.dir, nil)
	const script = "mkdir gen; echo new >gen/c; cat system_check.conf"
	testkit.Contains(t, l.run(0, script, "--workspace", "overlay", "--writable", "system_check.conf").Stdout, "new")
	testkit.Contains(t, l.run(123, script, "--workspace", "overlay").Stderr, `"system_check.conf" was changed through its target "gen/c"`)
}

func TestUnreadableInputFailsTheRun(t *testing.T) {
	dir, err := os.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	var output strings.Builder
	cmd := newLocal(t, map[string]string{"README.md": "hello\n"}).call("cat; echo complete").Command(t)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, &output, &output
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 125 {
		t.Errorf("got %v, want status 125", err)
	}
	testkit.Contains(t, output.String(), "reading the command's input")
	testkit.Lacks(t, output.String(), "complete\n")
}
