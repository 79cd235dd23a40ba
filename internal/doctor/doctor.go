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
	"github.com/fumehood/fumehood/internal/execdir"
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
	// Faults names the checks that do not stop a run, but make builds in it fail.
	Faults []string `json:"faults,omitempty"`
	Checks []Check  `json:"checks"`
}

// Check is one thing that was tried.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// load returns the policy that a run would have, and the path of the ceiling.
func load(given policy.Layer) (*policy.Policy, string, error) {
	ceiling, path, err := policy.LoadCeiling(trust.Around(os.Getenv("GITHUB_WORKSPACE")))
	if err != nil {
		return nil, path, err
	}
	p, err := policy.Preview(given, nil, ceiling)
	return p, path, err
}

// Examine tries the tiers, as a run with these settings would.
func Examine(ctx context.Context, given policy.Layer, boundary *trust.Boundary) Report {
	r := Report{Version: 1}
	p, ceiling, err := load(given)
	r.Ready = r.add("ceiling", cmp.Or(ceiling, "none"), err, "")
	if err != nil {
		p = &policy.Policy{Isolation: string(runner.Auto)}
	}
	r.addSandboxes(newExaminer(ctx, p))
	temp := execdir.Choose(cmp.Or(os.Getenv("RUNNER_TEMP"), os.TempDir()), func(dir string) bool { return boundary.Locate(dir).Untrusted() })
	detail := temp
	if temp != os.TempDir() && execdir.Noexec(os.TempDir()) {
		detail += ", since " + os.TempDir() + " is mounted noexec"
	}
	before := len(r.Checks)
	r.add("temp", detail, checkTemp(temp), "set TMPDIR to a directory that is writable, and not mounted noexec")
	if r.Isolation != "" && r.Isolation != runner.VM { // a guest sees the same tools, and takes seconds for each
		r.addTools(ctx, p, boundary, temp)
	}
	for _, c := range r.Checks[before:] {
		if !c.OK {
			r.Faults = append(r.Faults, c.Name)
		}
	}
	git, err := exec.LookPath("git")
	r.add("git", git, err, "install git; only a plain directory can be reviewed without it")
	for _, name := range agents.Names() {
		preset, _ := agents.Lookup(name)
		installed, err := preset.Find(os.Getenv("PATH"), os.DevNull)
		r.add(name, installed.Program, err, "")
	}
	return r
}

func (r *Report) addSandboxes(e *examiner) {
	r.Isolation = e.tier()
	r.Ready = r.Ready && r.Isolation != ""
	for _, tier := range tiers {
		if tier == runner.Sudo && !e.isWorthNaming(tier) {
			continue // a refused sudo is an incident in some logs
		}
		if works := r.add(string(tier), "works", e.try(e.asRun(tier)), ""); !e.isAsked(runner.VM) && r.Isolation == "" || !works && tier != runner.Landlock {
			r.Checks[len(r.Checks)-1].Remedy = e.remedy(tier)
		}
	}
	if e.isAsked(runner.VM) {
		r.addVM(e)
	}
	if r.Isolation != "" && r.Isolation != runner.Landlock {
		if err := e.try(e.withOverlay(r.Isolation)); err != nil {
			r.add("overlay", "", err, e.overlayRemedy(r.Isolation))
			r.Ready = r.Ready && !e.overlay()
		} else {
			r.add("overlay", "works", nil, "")
		}
	}
	kernel := fmt.Sprint("Landlock ABI ", e.host.abi)
	if r.Isolation != "" && e.host.abi < 2 {
		kernel += ", so a run is weaker: it has namespaces and seccomp alone"
	}
	r.add("kernel", kernel, nil, "")
}

// checkTemp tries the directory in which a run keeps its snapshot.
func checkTemp(dir string) error {
	file, err := os.CreateTemp(dir, "fumehood-doctor-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(file.Chmod(0o700), file.Close()); err != nil {
		return err
	}
	if _, err := exec.LookPath(file.Name()); err != nil {
		return fmt.Errorf("no program in %s can start, so neither can a workspace's own scripts", dir)
	}
	return nil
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

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	for _, c := range r.Checks {
		fmt.Fprintf(w, "%-3s %-11s %s\n", map[bool]string{true: "ok", false: "no"}[c.OK], c.Name, c.Detail)
		if c.Remedy != "" {
			fmt.Fprintf(w, "%15s %s\n", "", c.Remedy)
		}
	}
	switch {
	case r.Ready && len(r.Faults) > 0:
		fmt.Fprintf(w, "\nPartly ready: a run gets the %s tier, but builds may fail in it. See %s above.\n", r.Isolation, strings.Join(r.Faults, ", "))
	case r.Ready:
		fmt.Fprintf(w, "\nReady: a run gets the %s tier.\n", r.Isolation)
	default:
		fmt.Fprintln(w, "\nNot ready: a run would stop. One of the remedies above is needed.")
	}
}
