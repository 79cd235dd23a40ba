package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/toolchain"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

const versionTimeout = time.Minute

// A comparison runs the host's tools outside a sandbox and inside one. Both start
// in an empty directory: in a checkout, a version file could choose what runs.
type comparison struct {
	dir      string
	boundary *trust.Boundary
	config   runner.Config
	tools    toolchain.Shown
}

// addTools has a check for each common tool that works on this machine.
func (r *Report) addTools(ctx context.Context, p *policy.Policy, boundary *trust.Boundary, temp string) {
	dir, err := os.MkdirTemp(temp, "fumehood-doctor-")
	if err != nil {
		return // the check of the directory says so
	}
	defer os.RemoveAll(dir)
	c, err := newComparison(ctx, p, r.Isolation, boundary, trust.Real(dir))
	if err != nil {
		r.add("tools", "", err, "")
		return
	}
	defer c.config.Workspace.Close()
	common := toolchain.Common()
	checks := make([]Check, len(common))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU() + 1)
	for i, tool := range common {
		group.Go(func() error { checks[i] = c.check(ctx, tool[0], tool[1]); return nil })
	}
	_ = group.Wait() // none fails
	r.Checks = append(r.Checks, slices.DeleteFunc(checks, func(c Check) bool { return c.Name == "" })...)
}

func newComparison(ctx context.Context, p *policy.Policy, tier runner.Isolation, boundary *trust.Boundary, dir string) (c *comparison, err error) {
	c = &comparison{dir: filepath.Join(dir, "empty"), boundary: boundary}
	if err := errors.Join(os.Mkdir(c.dir, 0o755), os.Chmod(c.dir, 0o755)); err != nil {
		return nil, err
	}
	c.config = runner.Config{
		Isolation: tier, UnsafeWithoutLandlock: p.UnsafeWithoutLandlock, StateDir: dir, Limits: runner.Limits{Time: versionTimeout, Output: 1 << 20},
		Hide: slices.Concat(actions.PrivatePaths(), boundary.Roots()),
	}
	if cache := os.Getenv("RUNNER_TOOL_CACHE"); isDir(cache) && p.MayShow(cache) == nil {
		c.config.ToolCache = cache
	}
	for _, name := range p.Read {
		c.config.Mounts = append(c.config.Mounts, runner.Mount{Source: name})
	}
	set := toolchain.ReadPath(toolchain.Host{
		Environ: boundary.Environ(), Boundary: boundary, Dir: c.dir,
		MayShow: p.MayShow, Private: actions.PrivatePaths(), ToolCache: c.config.ToolCache, Isolation: tier,
	}).Find(toolchain.Tree{Root: c.dir, Has: func(string) bool { return false }})
	if c.tools, err = set.Show(&c.config, dir); err != nil {
		return nil, err
	}
	c.config.Workspace, err = runner.OpenWorkspace(ctx, runner.WorkspaceConfig{Tree: c.dir, Path: "/workspace"})
	return c, err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// offline keeps a manager from fetching the tool that it is asked about.
var offline = []string{"RUSTUP_AUTO_INSTALL=0", "COREPACK_ENABLE_NETWORK=0", "MISE_OFFLINE=1", "GOPROXY=off", "DOTNET_CLI_TELEMETRY_OPTOUT=1"}

// check is empty for a tool that is missing or broken outside too.
func (c *comparison) check(ctx context.Context, name, arg string) Check {
	program, err := c.boundary.LookPath(name)
	if err != nil {
		return Check{}
	}
	limited, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(limited, program, arg)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, append(c.boundary.Environ(), offline...), time.Second
	said, err := cmd.CombinedOutput()
	want := versionIn(string(said))
	if err != nil || want == "" {
		return Check{}
	}
	got, err := c.inside(ctx, name, arg)
	remedy := "name the rest of the installation of " + program + " in read, and pass the variables that it goes by with env"
	switch {
	case err != nil:
		return Check{Name: name, Detail: fmt.Sprintf("%s outside, and inside it fails: %v", want, err), Remedy: remedy}
	case got != want:
		return Check{Name: name, Detail: fmt.Sprintf("%s outside, but %s inside", want, got), Remedy: remedy}
	}
	return Check{Name: name, OK: true, Detail: want + " inside and outside"}
}

func (c *comparison) inside(ctx context.Context, args ...string) (version string, err error) {
	box, err := runner.New(ctx, c.config)
	if err != nil {
		return "", err
	}
	defer box.Close()
	var said strings.Builder
	result, err := box.Run(ctx, runner.Command{Args: args, Env: c.tools.Env(box.Paths()), Stdout: &said, Stderr: &said})
	if version = versionIn(said.String()); err == nil && (result.Status != 0 || version == "") {
		line, _, _ := strings.Cut(strings.TrimSpace(said.String()), "\n")
		err = fmt.Errorf("status %d: %.300s", result.Status, textfile.Printable(line))
	}
	return version, err
}

// versionIn returns the version in the first line that has one and is no aside.
func versionIn(output string) string {
	version := regexp.MustCompile(`\d+\.\d+(?:\.\d+)*(?:-(?:nightly|beta|rc\d*))?|"\d+"`)
	for line := range strings.Lines(output) {
		aside := slices.ContainsFunc([]string{"warn", "picked up", "note", "info"}, func(word string) bool { return strings.Contains(strings.ToLower(line[:min(len(line), 12)]), word) })
		if found := version.FindString(line); found != "" && !aside {
			return strings.Trim(found, `"`)
		}
	}
	return ""
}
