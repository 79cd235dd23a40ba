//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// A start does several things at once. These tests hold one of them back, or make it needless.

// gitThatFirst returns a PATH on which git runs a script before it copies a history.
func gitThatFirst(t *testing.T, script string) string {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"git": fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *pack-objects*) %s;; esac\nexec %s \"$@\"\n", script, git)})
	return "PATH=" + dir + ":" + os.Getenv("PATH")
}

func TestNothingLooksAtTheTreeBeforeItsHistoryIsThere(t *testing.T) {
	l := newLocal(t, oneFile, gitThatFirst(t, "sleep 0.3"))
	testkit.Git(t, l.dir, "-c", "protocol.file.allow=always", "submodule", "add", "-q", testkit.Repo(t, oneFile), "lib")
	testkit.Commit(t, l.dir, nil)
	const look = "git show HEAD~:a.txt; git -C lib show HEAD:a.txt; git status --short; echo end"
	for _, flags := range append([][]string{{"--scratch", "lib"}, {"--cache", t.TempDir()}, {"--prove"}}, everyView...) {
		testkit.Contains(t, l.run(0, look, flags...).Stdout, "one\none\nend\n")
	}
	testkit.Contains(t, l.run(0, "true", "--setup", look, "--workspace", "read-only").Stderr, "one\none\nend\n")
	l.run(1, "touch .git/new", "--workspace", "overlay")

	// Without .git, this link would seem to end in the read-only tree.
	testkit.Symlink(t, ".git/../../tmp/target", l.dir+"/link")
	testkit.Commit(t, l.dir, nil)
	testkit.Contains(t, l.run(123, "echo swapped >/tmp/target").Stderr, "link")
}

func TestNoCommandRunsIfTheHistoryCannotBeCopied(t *testing.T) {
	l := newLocal(t, oneFile, gitThatFirst(t, "sleep 0.3; echo no room >&2; exit 1"))
	result := l.run(125, "echo it ran")
	testkit.Contains(t, result.Stderr, "copying the history", "no room")
	testkit.Lacks(t, result.Output(), "it ran")
}

func TestARunThatFailsStopsCopyingTheHistory(t *testing.T) {
	temp := t.TempDir()
	l := newLocal(t, oneFile, gitThatFirst(t, "sleep 86400"), "TMPDIR="+temp)
	testkit.Contains(t, l.run(125, "true", "--read", temp+"/absent").Stderr, "does not exist")
	if left, _ := filepath.Glob(temp + "/*"); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
}

func TestASandboxThatWasStartedOnAWrongGuessIsGone(t *testing.T) {
	l := newLocal(t, oneFile, "FUMEHOOD_CEILING="+writeTemp(t, "isolation: landlock\n"))
	cmd := l.call("echo started; read -r || true").Command(t)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	var children []string
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(pids))...)
	}
	stdin.Close()
	if err := cmd.Wait(); err != nil || line != "started\n" || len(children) != 1 || l.report().Isolation != "landlock" {
		t.Errorf("got %q and %v, with the children %q", line, err, children)
	}
}

// It is not parallel, since another test's child would hold the pipe until its exec.
func TestACommandThatRunsNothingLeavesNoProcess(t *testing.T) {
	for range 20 { // in some it ends before the guess is made
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		cmd := testkit.Call{Args: []string{"run", "--help"}}.Command(t)
		cmd.ExtraFiles = []*os.File{nil, writer} // which a sandbox's first process inherits
		err = cmd.Run()
		writer.Close()
		if closed, _ := unix.Poll([]unix.PollFd{{Fd: int32(reader.Fd())}}, 0); err != nil || closed != 1 {
			t.Errorf("the pipe is still held, or the command failed: %v", err)
		}
		reader.Close()
	}
}
