//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestSnapshotCommands(t *testing.T) {
	dir, store := testkit.Repo(t, map[string]string{"a": "one", "b": "two"}), t.TempDir()
	snapshot := func(status int, args ...string) string {
		t.Helper()
		return strings.TrimSpace(testkit.Call{Dir: dir, Args: append([]string{"snapshot", "--store", store}, args...)}.Expect(t, status).Output())
	}
	digest := snapshot(0, "create")
	testkit.WriteFiles(t, dir, map[string]string{"untracked": "x"})
	snapshot(0, "diff", digest[:19], ".")
	testkit.WriteFiles(t, dir, map[string]string{"a": "changed"})
	_ = os.Remove(dir + "/b")
	testkit.Contains(t, snapshot(1, "diff", digest, ".", "--include", "un*"), "modified a\ndeleted b\nadded untracked")

	snapshot(0, "gc")
	snapshot(0, "verify", digest)
	objects, _ := filepath.Glob(store + "/*/objects/*")
	testkit.WriteFiles(t, "/", map[string]string{objects[0]: "bad"})
	testkit.Contains(t, snapshot(1, "verify", digest), "damaged")
	testkit.Git(t, dir, "checkout", "-q", ".")
	snapshot(0, "verify", snapshot(0, "create")) // repaired
	snapshot(0, "gc", "--max-age", "0s")
	testkit.Contains(t, snapshot(2, "verify", digest), "not in the store")
}

func TestAFullDiskLeavesASoundStore(t *testing.T) {
	dir, store := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"small/a": "a", "large/a": "a", "large/b": strings.Repeat("b", 2<<20)})
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=1m,mode=700 disk "$1" &&
		digest=$("$0" snapshot create --store "$1" small) && ! "$0" snapshot create --store "$1" large && "$0" snapshot verify --store "$1" $digest &&
		"$0" snapshot create --store "$1" small`, testkit.Binary(), store)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testkit.Contains(t, string(out), "no space left", "ok sha256:")
}

// TestStoredFormatsStillOpen reads what the first release wrote. The samples
// never change: a new version of a format gets a directory of its own.
func TestStoredFormatsStillOpen(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(testkit.ModuleRoot(), "e2e", "testdata", "v1"))); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("chmod", "-R", "u+w,go=rX", dir).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	call := func(args ...string) string {
		t.Helper()
		return testkit.Call{Dir: dir, Args: args}.Expect(t, 0).Stdout
	}
	digest := strings.TrimSpace(testkit.ReadFile(t, dir, "digest"))
	call("snapshot", "verify", "--store", "store", digest)
	call("snapshot", "diff", "--store", "store", digest, "tree")
	call("audit", "verify", "result")
	testkit.Contains(t, call("audit", "show", "result"), "check.sh")
	testkit.Contains(t, call("run", "--policy", "policy.yml", "--", "sh", "-c", "echo $GREETING"), "hello")

	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, oneFile)
	testkit.Call{Dir: dir, Args: []string{"publish", "result"}, Env: hub.Env(pull.Event("pull_request"))}.Expect(t, 0)
	testkit.Contains(t, pull.OnlyComment().Body, "A sample review.", "A sample finding.", digest[:20])
}

func TestANewerFormatAsksForAnUpgrade(t *testing.T) {
	t.Parallel()
	for name, version := range map[string]string{"audit.jsonl": `"v":`, "report.json": `"version": `} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Join(testkit.ModuleRoot(), "e2e", "testdata", "v1", "result"))); err != nil {
			t.Fatal(err)
		}
		testkit.WriteFiles(t, dir, map[string]string{name: strings.Replace(testkit.ReadFile(t, dir, name), version+"1", version+"2", 1)})
		testkit.Contains(t, testkit.Call{Args: []string{"audit", "verify", dir}}.Expect(t, 2).Stderr, name+" has format version 2", "upgrade Fumehood")
	}
}
