//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func (l *local) editReport(old, replacement string) {
	l.t.Helper()
	report := testkit.ReadFile(l.t, l.out, "report.json")
	testkit.Contains(l.t, report, old)
	testkit.WriteFiles(l.t, l.out, map[string]string{"report.json": strings.Replace(report, old, replacement, 1)})
}

func (l *local) replay(status int, flags ...string) string {
	l.t.Helper()
	return testkit.Call{Dir: l.dir, Args: append([]string{"replay", l.out}, flags...)}.Expect(l.t, status).Output()
}

func TestReplayComparesTheVerdicts(t *testing.T) {
	h := hostedCart(t)
	wrong := honest().on("main.txt", 13).running("true")
	h.run(0, reports(honest().patching(cartPatch).String(), wrong.String(), honest().on("main.txt", 14).running("").String()), "--prove")

	l := &local{t: t, dir: h.pull.Checkout(), out: h.out} // another clone, with no runner around it
	testkit.Contains(t, l.replay(0), "cart.sh:2: reproduced, as recorded", "| got 13", "3 of 3 verdicts agree")
	testkit.Contains(t, l.replay(1, "--deny-exec", "sh"), "not-run", "exec rules")
	l.editReport(`"verdict": "passes-anyway"`, `"verdict": "reproduced"`)
	testkit.Contains(t, l.replay(1), `main.txt:13: passes-anyway`, `recorded as "reproduced"`)

	testkit.WriteFiles(t, l.dir, map[string]string{"cart.sh": cartFix})
	testkit.Contains(t, l.replay(2), "the proofs are about sha256:")
	l.editReport(`"proofs"`, `"none"`)
	testkit.Contains(t, l.replay(2), "no proof")
	l.editReport(`{`, `[`)
	testkit.Contains(t, l.replay(2), "damaged")
}

func TestAResultDirectorySetsNoPermission(t *testing.T) {
	shown := t.TempDir()
	testkit.WriteFiles(t, shown, map[string]string{"file": "of the host"})
	if err := os.Chmod(shown, 0o755); err != nil {
		t.Fatal(err)
	}
	l := newLocal(t, map[string]string{"cart.sh": buggyCart})
	l.run(0, reports(honest().running("cat "+shown+"/file; sh cart_test.sh").String()), "--prove", "--read", shown)
	l.editReport(`"version": 1,`, `"version": 1, "read": ["`+shown+`"], "policy": {"read": ["`+shown+`"]},`)
	l.editReport(`"isolation": "namespaces"`, `"isolation": "landlock"`)
	testkit.WriteFiles(t, l.out, map[string]string{"policy.yml": "read: [" + shown + "]"})
	testkit.Lacks(t, l.replay(1), "of the host")
	testkit.Contains(t, l.replay(0, "--read", shown), "of the host")

	l.editReport(`"path": "cart_test.sh"`, `"path": "`+shown+`/new"`)
	testkit.Contains(t, l.replay(1, "--read", shown), "inside the workspace")
}
