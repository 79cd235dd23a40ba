//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestARunWithoutLandlockMustBeAskedForAndSaysSo(t *testing.T) {
	h, fakehost := newHosted(t, false, nil, nil), filepath.Join(t.TempDir(), "fakehost")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", fakehost, "./runner/internal/fakehost")
	build.Dir = testkit.ModuleRoot()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const weaker = "--unsafe-without-landlock"
	withoutLandlock := func(status int, ceiling string, flags ...string) string {
		t.Helper()
		cmd := h.on(h.pull.Event("pull_request")).call(says("Fine."), flags...).Command(t)
		if dir := t.TempDir(); ceiling != "" {
			testkit.WriteFiles(t, dir, map[string]string{"ceiling.yml": ceiling})
			cmd.Env = append(cmd.Env, "FUMEHOOD_CEILING="+dir+"/ceiling.yml")
		}
		cmd.Path, cmd.Args = fakehost, append([]string{fakehost, "no-landlock"}, cmd.Args...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("exit status %d, want %d\n%s", cmd.ProcessState.ExitCode(), status, out)
		}
		return string(out)
	}

	testkit.Contains(t, withoutLandlock(125, ""), "Landlock ABI 0", "set unsafe-without-landlock: true")
	testkit.Contains(t, withoutLandlock(125, "", weaker, "--isolation", "landlock"), "Landlock ABI 0")
	for _, ceiling := range []string{"unsafe-without-landlock: false", "isolation: auto"} {
		testkit.Contains(t, withoutLandlock(125, ceiling, weaker), "this machine's ceiling")
		testkit.Lacks(t, withoutLandlock(125, ceiling), "unsafe-without-landlock")
	}
	h.expectNoReview()

	withoutLandlock(0, "isolation: auto\nunsafe-without-landlock: true", weaker)
	testkit.Contains(t, h.pull.OnlyComment().Body, "Fine.", "isolation: namespaces without Landlock (weaker)")
	testkit.Contains(t, h.summary(), "namespaces-without-landlock")

	h.on(h.pull.Event("pull_request")).run(0, says("Fine."), weaker)
	testkit.Lacks(t, h.pull.OnlyComment().Body, "without Landlock")
}
