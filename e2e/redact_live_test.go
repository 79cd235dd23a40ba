//go:build linux

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// startRedact returns the two ends of a running "fumehood redact".
func startRedact(t *testing.T, secret string) (*exec.Cmd, io.WriteCloser, *bufio.Reader) {
	cmd := testkit.Call{Args: []string{"redact"}, Env: []string{"DEPLOY_TOKEN=" + secret}}.Command(t)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stuck := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { stuck.Stop() })
	return cmd, in, bufio.NewReader(out)
}

func TestRedactShowsAnUnfinishedLineButNotHalfASecret(t *testing.T) {
	secret := testkit.Secret()
	cmd, in, out := startRedact(t, secret)
	for _, step := range [][2]string{
		{"Password: ", "Password: "}, {"\n...", "\n..."}, {"\r 45%", "\r 45%"},
		{" it is " + secret[:12], " it is "}, {secret[12:] + " (sure?) ", "[REDACTED:DEPLOY_TOKEN] (sure?) "},
	} {
		_, _ = io.WriteString(in, step[0])
		got := make([]byte, len(step[1]))
		if _, err := io.ReadFull(out, got); string(got) != step[1] {
			t.Fatalf("after %q came %q, %v", step[0], got, err)
		}
	}
	if in.Close(); cmd.Wait() != nil {
		t.Error("it failed")
	}
}

func TestASignalDoesNotLoseTheHeldLine(t *testing.T) {
	secret := testkit.Secret()
	for held, want := range map[string]string{"the last words": "the last words", "cut at " + secret[:8]: "cut at [REDACTED:unfinished]"} {
		cmd, in, out := startRedact(t, secret)
		_, _ = io.WriteString(in, "first\n"+held)
		_, _ = out.ReadString('\n')
		_ = cmd.Process.Signal(syscall.SIGTERM)
		got, _ := io.ReadAll(out)
		if _ = cmd.Wait(); string(got) != want || cmd.ProcessState.ExitCode() != 143 {
			t.Errorf("got %q and %v, want %q", got, cmd.ProcessState, want)
		}
	}
}

func TestASignalLeavesNoPartOfAFile(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(dir+"/endless", 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := testkit.Call{Dir: dir, Args: []string{"redact", "--out", "out", "endless"}}.Command(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(dir+"/endless", os.O_WRONLY, 0) // by when the copy has been begun
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if begun, _ := os.ReadDir(dir + "/out"); len(begun) != 1 {
		t.Errorf("it began with %v", begun)
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	if left, _ := os.ReadDir(dir + "/out"); len(left) > 0 || cmd.ProcessState.ExitCode() != 143 {
		t.Errorf("it left %v, with %v", left, cmd.ProcessState)
	}
}

func TestTheActionRedactsGlobsAndWhatIsThere(t *testing.T) {
	secret, dir, elsewhere := testkit.Secret(), t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"a.log": secret, "a.txt": "", "build/x/b.log": secret, "build/debug.log": "", "out/old.log": "", "[1].txt": "one"})
	testkit.WriteFiles(t, elsewhere, map[string]string{"key": "no log"})
	testkit.Symlink(t, elsewhere+"/key", dir+"/link.log")
	call := func(lines string) testkit.Call {
		return testkit.Call{Dir: dir, Args: []string{"action"}, Env: []string{"INPUT_REDACT=" + lines, "INPUT_OUT=out", "DEPLOY_TOKEN=" + secret}}
	}
	result := call("absent.log\n**/*.log\n!**/debug.log\na.log\nnone/*.xml\n[1].txt").Expect(t, 0)
	testkit.Contains(t, result.Stderr, "no file at absent.log", "no file at none/*.xml", "wrote 3 files", "1 symbolic link")
	testkit.Contains(t, testkit.ReadFile(t, dir, "out/a.log")+testkit.ReadFile(t, dir, "out/build/x/b.log"), strings.Repeat("[REDACTED:DEPLOY_TOKEN]", 2))
	testkit.Lacks(t, testkit.ReadTree(t, dir+"/out"), "no log")
	testkit.Contains(t, call("absent.log\n*.xml").Expect(t, 125).Stderr, "found no file")

	testkit.Contains(t, testkit.Call{Dir: dir, Args: []string{"redact", "--out", "other", "absent.log", "a.log"}}.Expect(t, 2).Stderr, "absent.log", "wrote 1 file")
}

func TestLargeInputsAreStreamed(t *testing.T) {
	const size, findings, limit = 160 << 20, 60_000, 100 << 20
	secret, dir := testkit.Secret(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"many.log": strings.Repeat(secret+"\n", findings)})
	file, err := os.Create(dir + "/large.tar")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// Neither a zip nor a member of a tar can be written before its end is known.
	pack := func(dst io.Writer) {
		w, line := zip.NewWriter(dst), []byte(strings.Repeat(strings.Repeat(". ", 511)+".\n", 1024))
		member, _ := w.CreateHeader(&zip.FileHeader{Name: "large.log"})
		for range size / len(line) {
			_, _ = member.Write(line)
		}
		_ = w.Close()
	}
	var zipSize byteCount
	pack(&zipSize)
	w := tar.NewWriter(file)
	_ = w.WriteHeader(&tar.Header{Name: "large.zip", Size: int64(zipSize)})
	if pack(w); w.Close() != nil {
		t.Fatal("the tar is not whole")
	}
	for status, args := range [][]string{{"redact", "--out", "out", "large.tar"}, {"scan", "--format", "sarif", "many.log"}} {
		cmd := testkit.Call{Dir: dir, Args: args, Env: []string{"DEPLOY_TOKEN=" + secret}}.Command(t)
		peak := testkit.MeasurePeak(t, cmd)
		if _ = cmd.Run(); cmd.ProcessState.ExitCode() != status || peak() > limit {
			t.Errorf("%v: %v, with %d MiB", args, cmd.ProcessState, peak()>>20)
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "out", "large.tar")); err != nil || info.Size() < size {
		t.Errorf("the copy is %v, %v", info, err)
	}
}

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) { *c += byteCount(len(p)); return len(p), nil }
