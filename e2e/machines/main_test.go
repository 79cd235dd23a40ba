//go:build machines

// Package machines tests Fumehood on other kernels, under AppArmor and in
// Docker. It runs as root in the guests of scripts/test-machines, one test in each.
package machines

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// files is where a guest has what is under test.
const files = "/opt/test"

func TestMain(m *testing.M) {
	if first, _ := os.ReadFile("/proc/1/cmdline"); string(first) != "/bin/bash\x00"+files+"/boot\x00" {
		fmt.Fprintln(os.Stderr, "these tests change the kernel's settings, so they run only in a guest; run scripts/test-machines")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// A shell is the words that start a script's interpreter, as someone and somewhere.
type shell []string

var (
	root = shell{"bash"}
	user = shell{"as-user", "bash"}
)

// expect runs script, ends the test unless it exits with status, and returns its output.
func (s shell) expect(t *testing.T, status int, script string) string {
	t.Helper()
	cmd := exec.Command(s[0], slices.Concat(s[1:], []string{"-eo", "pipefail", "-c", script})...)
	out, err := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("%s: exit status %d (%v), want %d\n%s", script, got, err, status, out)
	}
	return string(out)
}

// inRepository is the start of a script that works in a new repository.
const inRepository = `cd "$(mktemp -d)"; git init -q; mkdir -p src/deep; echo a >src/a; echo b >src/deep/b
printf 'test:\n\tcp src/a built\n\t@echo "passed with $$DEPLOY_TOKEN"\n' >Makefile
git add .; git -c user.name=n -c user.email=e commit -qm m
`

// skipped are the tests that need the source or a compiler, or choose their own tier.
const skipped = "ThreatModel|CannotBeInspected|Unconfined|LateAnswers|WhatHoldsWithoutLandlock|/landlock-abi4"

// conformance runs the suite in one tier.
func (s shell) conformance(t *testing.T, tier string) {
	t.Helper()
	out := s.expect(t, 0, "FUMEHOOD_TEST_TIERS="+tier+" "+files+"/bin/conformance.test -test.short -test.timeout 60m -test.skip '"+skipped+"'")
	testkit.Contains(t, out, "PASS")
}

// readme runs the commands of the README that need no agent, where a run with
// these flags gets that tier.
func (s shell) readme(t *testing.T, tier, flags string) {
	t.Helper()
	secret := testkit.Secret()
	logs, err := os.Create(files + "/logs.zip")
	if err != nil {
		t.Fatal(err)
	}
	archive := zip.NewWriter(logs)
	if err := errors.Join(archive.AddFS(fstest.MapFS{"job.log": {Data: []byte(secret)}}), archive.Close(), logs.Close()); err != nil {
		t.Fatal(err)
	}
	work := "--workspace overlay -- make test"
	if tier == "landlock" { // it has no overlay
		work = "-- make --dry-run test"
	}
	out := s.expect(t, 1, inRepository+"export DEPLOY_TOKEN="+secret+`
		fumehood doctor `+flags+`
		fumehood demo `+flags+`
		fumehood run `+flags+" "+work+`
		test ! -e built
		make test 2>&1 | fumehood redact
		fumehood scan `+logs.Name())
	testkit.Contains(t, out, "a run gets the "+tier+" tier", "The key LEAKED.", "The key did not leak.", "passed with [REDACTED:DEPLOY_TOKEN]", "job.log")
	testkit.Lacks(t, out, secret)
}
