package e2e

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func zipOf(name, content string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	f, _ := w.Create(name)
	_, _ = io.WriteString(f, content)
	w.Close()
	return out.String()
}

func gzipOf(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	w.Close()
	return out.String()
}

func tarOf(name, content string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644})
	_, _ = io.WriteString(w, content)
	w.Close()
	return out.String()
}

func utf16Of(text string) (encoded string) {
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded += string([]byte{byte(unit), byte(unit >> 8)})
	}
	return encoded
}

func TestRedactPassesEachLineAtOnce(t *testing.T) {
	secret := testkit.Secret()
	cmd := testkit.Call{Args: []string{"redact", "--secret-env", "X"}, Env: []string{"X=" + secret}}.Command(t)
	in, _ := cmd.StdinPipe()
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	for _, line := range []string{"a\n", "MZ \x1b[1m\xff\r\n", "is " + secret + ".\n", "Enter password:\n"} {
		_, _ = io.WriteString(in, line)
		if got, _ := out.ReadString('\n'); got != strings.Replace(line, secret, "[REDACTED:X]", 1) {
			t.Errorf("%q became %q", line, got)
		}
	}
	if in.Close(); cmd.Wait() != nil {
		t.Error("it failed")
	}
}

func TestRedactWarnsOnlyOfADeclaredShortSecret(t *testing.T) {
	call := testkit.Call{Args: []string{"redact"}, Env: []string{"SKIP_TOKEN=true", "PIN=1234"}, Stdin: "ok: true 1234\n"}
	if result := call.Expect(t, 0); result.Output() != call.Stdin {
		t.Errorf("got %q", result.Output())
	}
	call.Args = append(call.Args, "--secret-env", "PIN")
	if result := call.Expect(t, 0); strings.Count(result.Stderr, "PIN") != 1 || strings.Contains(result.Stderr, "1234") {
		t.Errorf("got %q", result.Stderr)
	}
}

func TestRedactAndScanFiles(t *testing.T) {
	secret, dir := testkit.Secret(), t.TempDir()
	line := "first\né " + secret + "\n"
	testkit.WriteFiles(t, dir, map[string]string{
		"logs/plain.log": line, "logs/wide.log": utf16Of(line), "logs/sub/" + secret: "named\n", "logs/.gitleaksignore": "*\n",
		"logs/run.zip": zipOf("job/1.tar.gz", gzipOf(tarOf("step.txt", line))),
	})
	call := func(status int, args ...string) testkit.Result {
		t.Helper()
		result := testkit.Call{Dir: dir, Args: args, Env: []string{"DEPLOY_TOKEN=" + secret}}.Expect(t, status)
		testkit.Lacks(t, result.Output(), secret)
		return result
	}
	before := testkit.ReadTree(t, dir+"/logs")
	testkit.Contains(t, call(1, "scan", "logs").Stdout, "logs/plain.log:2:3: DEPLOY_TOKEN", "logs/wide.log:2:3:", "run.zip!job/1.tar.gz!1.tar!step.txt:2:3:", "sub/[REDACTED:DEPLOY_TOKEN]")
	var sarif struct {
		Version string
		Runs    []struct{ Results []struct{ RuleID string } }
	}
	if err := json.Unmarshal([]byte(call(1, "scan", "--format", "sarif", "logs").Stdout), &sarif); err != nil || sarif.Version != "2.1.0" || len(sarif.Runs[0].Results) != 4 {
		t.Errorf("%+v, %v", sarif, err)
	}
	testkit.Contains(t, call(1, "scan", "--format", "json", "logs/plain.log").Stdout, `"line": 2`, `"column": 3`)

	call(0, "redact", "--out", "clean", "logs")
	call(0, "scan", "clean")
	masked := "first\né [REDACTED:DEPLOY_TOKEN]\n"
	if got := testkit.ReadFile(t, dir, "clean", "wide.log"); got != utf16Of(masked) {
		t.Errorf("UTF-16 became %q", got)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, "clean", "run.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	member, _ := archive.File[0].Open()
	unzipped, _ := gzip.NewReader(member)
	inner := tar.NewReader(unzipped)
	_, _ = inner.Next()
	if got, err := io.ReadAll(inner); string(got) != masked {
		t.Errorf("the archive holds %q, %v", got, err)
	}
	for _, out := range []string{".", "logs", "logs/clean"} {
		testkit.Contains(t, call(2, "redact", "--out", out, "logs").Stderr, "overlap")
	}
	if testkit.ReadTree(t, dir+"/logs") != before {
		t.Error("the input changed")
	}
}

func TestWhatCannotBeScannedIsAnError(t *testing.T) {
	whole := gzipOf(strings.Repeat(testkit.Secret()+"\n", 5000))
	for content, cause := range map[string]string{
		whole[:len(whole)/2]:                        "unexpected EOF",
		gzipOf(gzipOf(gzipOf(gzipOf(gzipOf("x"))))): "nested",
		zipOf("a.rar", "Rar!\x1a\x07 and the rest"): "with rar",
		"PK\x03\x04 and no zip":                     "zip",
	} {
		dir := t.TempDir()
		testkit.WriteFiles(t, dir, map[string]string{"in": content})
		testkit.Contains(t, testkit.Call{Dir: dir, Args: []string{"scan", "in"}}.Expect(t, 2).Stderr, cause)
		testkit.Call{Dir: dir, Args: []string{"redact", "--out", "out", "in"}}.Expect(t, 2)
		if left, _ := os.ReadDir(dir + "/out"); len(left) > 0 {
			t.Errorf("%s: it left %v", cause, left)
		}
	}
	testkit.Call{Args: []string{"scan", "absent"}}.Expect(t, 2)
}

func TestNoLinkInADirectoryIsFollowed(t *testing.T) {
	secret, logs, out := testkit.Secret(), t.TempDir(), t.TempDir()
	elsewhere := t.TempDir()
	testkit.WriteFiles(t, elsewhere, map[string]string{"key": secret + " and more\n"})
	testkit.Symlink(t, filepath.Join(elsewhere, "key"), filepath.Join(logs, "link"))
	env := []string{"DEPLOY_TOKEN=" + secret}
	testkit.Call{Args: []string{"scan", filepath.Join(logs, "link")}, Env: env}.Expect(t, 1) // one that is named is
	testkit.Call{Args: []string{"scan", logs}, Env: env}.Expect(t, 0)
	testkit.Contains(t, testkit.Call{Args: []string{"redact", "--out", out, logs}, Env: env}.Expect(t, 0).Stderr, "left out 1 symbolic link")
	testkit.Lacks(t, testkit.ReadTree(t, out), "and more")
}

func TestRedactPrintsTheFilesThatItIsGiven(t *testing.T) {
	secret, dir := testkit.Secret(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"a.log": "a " + secret + "\n", "b.log": "b\n", "sub/c.log": "", "nested.zip": zipOf("inner.zip", zipOf("c.log", secret))})
	call := func(args ...string) testkit.Call {
		return testkit.Call{Dir: dir, Args: args, Env: []string{"DEPLOY_TOKEN=" + secret}}
	}
	testkit.Contains(t, call("redact", "a.log", "b.log").Expect(t, 0).Stdout, "a [REDACTED:DEPLOY_TOKEN]\nb\n")
	testkit.Contains(t, call("redact", "a.log", "sub").Expect(t, 2).Stderr, "--out DIR")
	testkit.Contains(t, call("scan", "nested.zip").Expect(t, 1).Stdout, "nested.zip!inner.zip!c.log:1:1")

	appended, err := os.OpenFile(filepath.Join(dir, "b.log"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer appended.Close()
	cmd := call("redact", "b.log").Command(t)
	if cmd.Stdout = appended; cmd.Run() == nil || testkit.ReadFile(t, dir, "b.log") != "b\n" {
		t.Error("a file was both the input and the output")
	}
}
