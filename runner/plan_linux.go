package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fumehood/fumehood/runner/internal/landlock"
)

// A plan is a Config as a sandbox's init needs it.
type plan struct {
	Owner owner
	ABI   int // of Landlock
	View  view
	Paths Paths

	Tree     string
	Overlay  bool // the workspace comes as a descriptor, and its upper layer too
	ReadOnly bool
	Writable []string
	Scratch  []string
	Links    []string // the tree's symbolic ones

	// State is the directory of HOME and the like, in the Landlock tier alone.
	State string

	Listen, AllowListen bool
	OutboxSize          int64
	Limits              Limits
	Rules               Rules
}

func (c Config) check() error {
	if c.Workspace == nil {
		return errors.New("a sandbox needs a workspace")
	}
	for _, dir := range c.Scratch {
		if !fs.ValidPath(dir) || dir == "." {
			return fmt.Errorf("the scratch directory %q is not a clean path beneath the workspace", dir)
		}
	}
	if c.Isolation == Landlock && len(c.Scratch) > 0 {
		return errNeedsMounts("a scratch directory")
	}
	if c.Isolation == Landlock && c.Workspace.config.Overlay {
		return errNeedsMounts("an overlay")
	}
	need := landlock.Renames
	if c.Isolation == Landlock {
		need = landlock.Network
	}
	if abi := landlock.ABI(); abi < need {
		return &SetupError{[]Attempt{{cmp.Or(c.Isolation, Namespaces), fmt.Errorf(
			"the kernel offers Landlock ABI %d and this needs %d; use Linux 6.7 or later with landlock in its lsm= list", abi, need)}}}
	}
	return c.Rules.check()
}

func errNeedsMounts(what string) error {
	return fmt.Errorf("%s needs mounts, which the landlock tier does not have; do without it, or use another isolation", what)
}

// plan leaves Owner open, and in the Landlock tier makes the state directory.
func (c Config) plan() (*plan, error) {
	w := c.Workspace.config
	p := &plan{
		ABI: landlock.ABI(), Tree: w.Tree, Overlay: w.Overlay, ReadOnly: c.ReadOnly || !w.Overlay, Writable: w.Writable, Scratch: c.Scratch,
		Listen: c.Listen, AllowListen: c.AllowListen, OutboxSize: c.OutboxSize, Limits: c.Limits, Rules: c.Rules,
		Paths: Paths{Workspace: w.Path, Home: "/fumehood/home", Temp: "/tmp", Context: "/fumehood/context", Outbox: "/fumehood/outbox"},
	}
	if c.Isolation == Landlock {
		p.Paths.Workspace, p.Paths.Context = w.Tree, c.Context
	}
	switch {
	case c.Context == "":
		p.Paths.Context = ""
	case c.Isolation == Landlock:
		c.Mounts = append([]Mount{{Source: c.Context}}, c.Mounts...)
	default:
		c.Mounts = append([]Mount{{c.Context, p.Paths.Context}}, c.Mounts...)
	}
	var err error
	if p.Links, err = c.Workspace.links(); err != nil {
		return nil, err
	}
	if p.View, err = buildView(c); err != nil {
		return nil, err
	}
	if c.Isolation == Landlock {
		err = p.makeState(c.StateDir)
	}
	if c.OutboxSize == 0 {
		p.Paths.Outbox = ""
	}
	return p, err
}

func (p *plan) makeState(parent string) (err error) {
	if _, err := p.View.paths(); err != nil {
		return fmt.Errorf("%w, which the landlock tier does not have", err)
	}
	if p.State, err = os.MkdirTemp(parent, "sandbox-"); err != nil {
		return err
	}
	if p.State, err = filepath.EvalSymlinks(p.State); err != nil {
		return err
	}
	p.Paths.Home, p.Paths.Temp, p.Paths.Outbox = p.State+"/home", p.State+"/tmp", p.State+"/outbox"
	return errors.Join(os.Mkdir(p.Paths.Home, 0o700), os.Mkdir(p.Paths.Temp, 0o700), os.Mkdir(p.Paths.Outbox, 0o700))
}

// removeState removes the state directory, whatever modes the command left.
func (p *plan) removeState() error {
	if p.State == "" || os.RemoveAll(p.State) == nil {
		return nil
	}
	_ = filepath.WalkDir(p.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(p.State)
}
