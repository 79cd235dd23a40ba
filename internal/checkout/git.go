package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/trust"
)

// gitProgram is the machine's git.
type gitProgram struct {
	path       string
	searchPath string // PATH, without directories of the checkout
}

// findGit looks on PATH, but not inside the checkout, where entries such as
// node_modules/.bin hold what the pull request put there.
func findGit(b *trust.Boundary) (*gitProgram, error) {
	path, err := b.LookPath("git")
	if err != nil {
		return nil, errors.New("git is not on PATH; install it")
	}
	return &gitProgram{path: path, searchPath: b.SearchPath(os.Getenv("PATH"))}, nil
}

// gitCall is one run of git. It inherits nothing from our environment or from
// the machine's configuration, and unless env says otherwise it has no network.
type gitCall struct {
	gitDir string // naming it also spares a checkout of another owner from safe.directory
	args   []string
	config []setting // in the environment, which other users cannot read
	env    []string
	stdin  string
}

// with returns the call with these arguments.
func (c gitCall) with(args ...string) gitCall {
	c.args = args
	return c
}

// reading returns the call with these lines as its input.
func (c gitCall) reading(input []string) gitCall {
	c.stdin = string(lines(input))
	return c
}

// safeOptions overrides the settings by which even a reading command would run
// a program, or take a cache's word for what an object says.
func safeOptions() []string {
	return []string{
		"--no-pager", "--no-replace-objects",
		"-c", "core.fsmonitor=", // not "false", which is a program to a git before 2.35
		"-c", "core.hooksPath=" + os.DevNull,
		"-c", "core.commitGraph=false",
	}
}

// boundedMemory has git stream a large file, where it would load it or map all
// of its pack.
func boundedMemory() []string {
	return []string{
		"-c", "core.bigFileThreshold=" + strconv.Itoa(maxDiffedFile),
		"-c", "core.packedGitWindowSize=16m",
		"-c", "core.packedGitLimit=128m",
	}
}

// run streams the output of a call to read.
func (g *gitProgram) run(ctx context.Context, call gitCall, read func(io.Reader) error) error {
	cmd := exec.CommandContext(ctx, g.path, slices.Concat(safeOptions(), boundedMemory(), call.args)...)
	cmd.Dir = string(filepath.Separator)
	cmd.Env = slices.Concat([]string{
		"PATH=" + g.searchPath,
		"LC_ALL=C",
		"GIT_DIR=" + call.gitDir,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_NO_LAZY_FETCH=1",
		"MALLOC_TRIM_THRESHOLD_=4194304", // or glibc returns zlib's memory to the kernel after each object
		"GIT_ALLOW_PROTOCOL=none",        // for a partial clone under a git that lacks the above
	}, configEnv(call.config), call.env)
	if call.stdin != "" {
		cmd.Stdin = strings.NewReader(call.stdin)
	}
	var stderr firstBytes
	cmd.Stderr, cmd.WaitDelay = &stderr, 5*time.Second
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	defer killWithParent(cmd)()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting git: %w", err)
	}
	readErr := read(stdout)
	if readErr != nil {
		_ = cmd.Cancel() // it may have ended already
	}
	waitErr := cmd.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case waitErr != nil && (readErr == nil || cmd.ProcessState.ExitCode() > 0):
		return &gitError{command: call.args[0], status: cmd.ProcessState.ExitCode(), stderr: strings.TrimSpace(string(stderr))}
	}
	return readErr
}

// maxOutput bounds what is kept of one call: a diff, or a list of a million files.
const maxOutput = 512 << 20

// output returns all that a call prints.
func (g *gitProgram) output(ctx context.Context, call gitCall) (out string, err error) {
	err = g.run(ctx, call, func(r io.Reader) error {
		data, err := readAtMost(r, maxOutput, "the output of git "+call.args[0])
		out = string(data)
		return err
	})
	return out, err
}

// readAtMost names what is read in the error for too much of it.
func readAtMost(r io.Reader, limit int64, what string) ([]byte, error) {
	data, err := textfile.ReadAll(r, limit)
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, fmt.Errorf("%s is %w", what, err)
	}
	return data, err
}

func configEnv(config []setting) []string {
	env := []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(len(config))}
	for i, s := range config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return env
}

// gitError is a call that ended badly.
type gitError struct {
	command string
	status  int
	stderr  string
}

func (e *gitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s ended with status %d", e.command, e.status)
	}
	return fmt.Sprintf("git %s: %q", e.command, e.stderr)
}

// foundNothing reports whether a query failed in the way that means "none".
func foundNothing(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.status == 1
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 2048-len(*b))]...)
	return len(p), nil
}
