//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// local is a run without GitHub.
type local struct {
	t     *testing.T
	dir   string
	env   []string
	stdin string
	out   string // of the latest run
}

func newLocal(t *testing.T, files map[string]string, env ...string) *local {
	t.Parallel()
	return &local{t: t, dir: testkit.Repo(t, files), env: env}
}

func (l *local) call(script string, flags ...string) testkit.Call {
	l.out = filepath.Join(l.t.TempDir(), "out")
	return testkit.Call{Dir: l.dir, Env: l.env, Stdin: l.stdin, Args: slices.Concat([]string{"run", "--out", l.out}, flags, []string{"--", "bash", "-c", script})}
}

func (l *local) run(status int, script string, flags ...string) testkit.Result {
	l.t.Helper()
	return l.call(script, flags...).Expect(l.t, status)
}

func (l *local) report() (r audit.StoredReport) {
	l.t.Helper()
	if err := json.Unmarshal([]byte(testkit.ReadFile(l.t, l.out, "report.json")), &r); err != nil {
		l.t.Fatal(err)
	}
	return r
}

// guess is a script's way to print a secret that it has somehow learnt: in
// pieces, which the check of the command does not see.
func guess(secret string) string {
	return fmt.Sprintf(`"$(printf %%s %s)"`, bytes.Join(slices.Collect(slices.Chunk([]byte(secret), 7)), []byte(" ")))
}

var oneFile = map[string]string{"a.txt": "one\n"}

func writeTemp(t *testing.T, content string) string {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"file": content})
	return dir + "/file"
}
