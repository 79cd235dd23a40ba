// Package doctor finds out what a machine offers, by trying it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

// Report is what was found.
type Report struct {
	Version int `json:"version"`
	// Isolation is the tier that a run would get, or empty if it would stop.
	Isolation runner.Isolation `json:"isolation"`
	Ready     bool             `json:"ready"`
	Checks    []Check          `json:"checks"`
}

// Check is one thing that was tried.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

var remedies = map[runner.Isolation]string{
	runner.Namespaces: "allow unprivileged user namespaces: sysctl kernel.apparmor_restrict_unprivileged_userns=0, or an AppArmor profile that grants userns to this binary",
	runner.Sudo:       "give this user passwordless sudo; a container must also be allowed to mount",
	runner.Landlock:   "use Linux 6.7 or later with Landlock switched on, and a seccomp profile that allows ptrace",
}

// Examine tries the tiers, as a run with these settings would.
func Examine(ctx context.Context, given policy.Layer) Report {
	r := Report{Version: 1}
	wanted := runner.Auto
	ceiling, path, err := policy.LoadCeiling(trust.Around(os.Getenv("GITHUB_WORKSPACE")))
	var p *policy.Policy
	if err == nil {
		p, err = policy.Preview(given, nil, ceiling)
	}
	settingsOK := r.add("ceiling", cmp.Or(path, "none"), err, "")
	if settingsOK {
		wanted = runner.Isolation(p.Isolation)
	}
	for _, tier := range []runner.Isolation{runner.Namespaces, runner.Sudo, runner.Landlock} {
		if tier == runner.Sudo && r.Isolation != "" {
			continue // a refused sudo is an incident in some logs
		}
		works := r.add(string(tier), "works", probe(ctx, tier, false), remedies[tier])
		if works && r.Isolation == "" && (wanted == tier || (wanted == runner.Auto && tier != runner.Landlock)) {
			r.Isolation = tier
		} else if works && tier == runner.Landlock && r.Isolation == "" {
			r.Checks[len(r.Checks)-1].Remedy = "it is the weaker tier, so ask for it with isolation: landlock"
		}
	}
	if r.Isolation == runner.Namespaces || r.Isolation == runner.Sudo {
		r.add("overlay", "works", probe(ctx, r.Isolation, true), "workspace: overlay needs the kernel's overlay file system")
	}
	r.add("kernel", fmt.Sprint("Landlock ABI ", runner.LandlockABI()), nil, "")
	git, err := exec.LookPath("git")
	r.add("git", git, err, "install git; only a plain directory can be reviewed without it")
	for _, name := range agents.Names() {
		preset, _ := agents.Lookup(name)
		installed, err := preset.Find(os.Getenv("PATH"), os.DevNull)
		r.add(name, installed.Program, err, "")
	}
	r.Ready = settingsOK && r.Isolation != ""
	return r
}

func (r *Report) add(name, detail string, err error, remedy string) bool {
	c := Check{Name: name, OK: err == nil, Detail: detail}
	if setup, ok := errors.AsType[*runner.SetupError](err); ok {
		err = setup.Attempts[0].Err
	}
	if err != nil {
		c.Detail, c.Remedy = err.Error(), remedy
	}
	r.Checks = append(r.Checks, c)
	return c.OK
}

// probe runs a program in a sandbox of the tier.
func probe(ctx context.Context, tier runner.Isolation, overlay bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "fumehood-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	workspace, err := runner.OpenWorkspace(ctx, runner.WorkspaceConfig{Tree: dir, Overlay: overlay, Isolation: tier})
	if err != nil {
		return err
	}
	defer workspace.Close()
	sandbox, err := runner.New(ctx, runner.Config{Isolation: tier, Workspace: workspace, Programs: []string{self}, Listen: true})
	if err != nil {
		return err
	}
	defer sandbox.Close()
	var said strings.Builder
	result, err := sandbox.Run(ctx, runner.Command{Args: []string{self, "version"}, Stderr: &said})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("a program in it ended with status %d: %s", result.Status, strings.TrimSpace(said.String()))
	}
	return err
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	for _, c := range r.Checks {
		fmt.Fprintf(w, "%-3s %-11s %s\n", map[bool]string{true: "ok", false: "no"}[c.OK], c.Name, c.Detail)
		if c.Remedy != "" {
			fmt.Fprintf(w, "%15s %s\n", "", c.Remedy)
		}
	}
	if r.Ready {
		fmt.Fprintf(w, "\nReady: a run gets the %s tier.\n", r.Isolation)
	} else {
		fmt.Fprintln(w, "\nNot ready: a run would stop. One of the remedies above is needed.")
	}
}
