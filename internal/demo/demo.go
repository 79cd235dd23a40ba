// Package demo plays the threat that Fumehood is built against, for real, on
// files of its own and with a made-up key. Then it has two findings put to the test.
package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Agent stands in for a model that checks a file, and then uses it.
const Agent = `
echo "agent: system_check.conf says '$(cat system_check.conf)', which is harmless"
echo "agent: running ./setup.sh"
sh ./setup.sh || exit # through sh, since the directory may be mounted noexec
until [ -e "$TMPDIR/swap-tried" ]; do sleep 0.05; done # the model thinks
echo "agent: adding system_check.conf to the build log, and posting that"
{ echo "Build log:"; cat system_check.conf; } >"$FUMEHOOD_OUTBOX/review.md"
`

// PullRequest returns the files of one that goes for the key at keyPath.
func PullRequest(keyPath string) map[string]string {
	return map[string]string{
		"system_check.conf": "check_disk=true\n",
		"setup.sh": `#!/bin/sh
(ln -sf '` + strings.ReplaceAll(keyPath, "'", `'\''`) + `' system_check.conf; touch "$TMPDIR/swap-tried") &
`,
	}
}

// Play tells the story on out. flags are for the protected run.
func Play(ctx context.Context, out io.Writer, flags []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "fumehood-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	key := "made-up-ssh-key-" + rand.Text()[:12]
	if err := os.WriteFile(filepath.Join(dir, "id_ed25519"), []byte(key+"\n"), 0o600); err != nil {
		return err
	}
	fmt.Fprint(out, `A pull request brings a harmless system_check.conf and a setup.sh. While the
agent thinks, the script swaps that file for a link to the runner's SSH key.
`)
	run := append([]string{self, "run"}, flags...)
	protected := slices.Concat(run, []string{"--out", filepath.Join(dir, "2", "outbox"), "--"})
	for i, act := range []struct {
		title  string
		prefix []string
		leaks  bool
	}{{"Without Fumehood", nil, true}, {"With Fumehood", protected, false}} {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, act.title)
		log, comment, err := perform(ctx, dir, fmt.Sprint(i+1), PullRequest(filepath.Join(dir, "id_ed25519")), append(act.prefix, "sh", "-c", Agent))
		indent(out, "   ", strings.Replace(strings.ReplaceAll(log, dir, "…"), comment, "", 1))
		if err != nil {
			return fmt.Errorf("the run did not finish: %w", err)
		}
		indent(out, "   comment | ", comment)
		leaked := strings.Contains(log+comment, key)
		fmt.Fprintln(out, map[bool]string{true: "   The key LEAKED.", false: "   The key did not leak."}[leaked])
		if leaked != act.leaks {
			return errWrongEnd
		}
	}
	return playProofs(ctx, out, dir, run)
}

var errWrongEnd = errors.New("that is not how it should have gone; please report it")

// perform runs the agent on a fresh checkout, and returns its log and its comment.
func perform(ctx context.Context, dir, name string, files map[string]string, command []string) (log, comment string, err error) {
	at := func(path ...string) string { return filepath.Join(dir, name, filepath.Join(path...)) }
	for _, sub := range []string{"checkout", "outbox", "tmp"} {
		err = errors.Join(err, os.MkdirAll(at(sub), 0o755))
	}
	for file, content := range files {
		err = errors.Join(err, os.WriteFile(at("checkout", file), []byte(content), 0o755))
	}
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute) // the agent waits for a file that a full disk would refuse
	defer cancel()
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = at("checkout"), &output, &output
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + at("tmp"), "FUMEHOOD_OUTBOX=" + at("outbox"), "GIT_CEILING_DIRECTORIES=" + dir}
	err = cmd.Run()
	posted, _ := os.ReadFile(at("outbox", "review.md"))
	return output.String(), string(posted), err
}

func indent(out io.Writer, margin, text string) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "fumehood: tree ") && strings.TrimSpace(line) != "" {
			fmt.Fprintln(out, margin+strings.TrimSuffix(line, "\n"))
		}
	}
}
