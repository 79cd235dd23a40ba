package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

func (c Config) check(tier backend.Traits) error {
	if c.Workspace == nil {
		return errors.New("a sandbox needs a workspace")
	}
	for _, dir := range c.Scratch {
		if !fs.ValidPath(dir) || dir == "." {
			return fmt.Errorf("the scratch directory %q is not a clean path beneath the workspace", dir)
		}
	}
	if !tier.Mounts && len(c.Scratch) > 0 {
		return c.Isolation.errNeedsMounts("a scratch directory")
	}
	if !tier.Mounts && c.Workspace.config.Overlay {
		return c.Isolation.errNeedsMounts("an overlay")
	}
	if abi := landlock.ABI(); abi < tier.LandlockABI && !c.withoutLandlock(tier) {
		return &SetupError{[]Attempt{{cmp.Or(c.Isolation, Namespaces), fmt.Errorf("the kernel offers Landlock ABI %d and this needs %d", abi, tier.LandlockABI)}}}
	}
	return c.Rules.check()
}

// withoutLandlock is never true of a tier without mounts, in which nothing else confines files.
func (c Config) withoutLandlock(tier backend.Traits) bool {
	return c.UnsafeWithoutLandlock && tier.Mounts && landlock.ABI() < tier.LandlockABI
}

// plan leaves Tier and Owner open. Even with an error, its State is to be removed.
func (c Config) plan(tier backend.Backend) (p *wire.Plan, err error) {
	w := c.Workspace.config
	p = &wire.Plan{
		ABI: landlock.ABI(), Tree: w.Tree, Overlay: w.Overlay, ReadOnly: c.ReadOnly || !w.Overlay, Writable: w.Writable, Scratch: c.Scratch,
		Listen: c.Listen, AllowListen: c.AllowListen, OutboxSize: c.OutboxSize, Limits: wire.Limits(c.Limits),
		Allow: wireRules(c.Rules.Allow), Deny: wireRules(c.Rules.Deny), Ask: wireRules(c.Rules.Ask),
		Paths: wire.Paths{Workspace: w.Tree, Context: c.Context}, NoLandlock: c.withoutLandlock(tier.Traits()),
		VM: wire.VM{Kernel: c.VM.Kernel, Emulate: c.VM.Emulate},
	}
	context := Mount{Source: c.Context}
	if tier.Traits().Mounts {
		p.Paths.Workspace, p.Paths.Alias, context.Target = w.Path, c.WorkspaceAlias, "/fumehood/context"
	}
	if err := c.Network.plan(p, tier.Traits()); err != nil {
		return p, err
	}
	if c.Context != "" {
		p.Paths.Context, c.Mounts = cmp.Or(context.Target, c.Context), append([]Mount{context}, c.Mounts...)
	}
	if p.Links, err = c.Workspace.links(); err != nil {
		return p, err
	}
	if p.View, err = c.Spare.survey().view(c); err != nil {
		return p, err
	}
	if err = tier.Prepare(p, c.StateDir); c.OutboxSize == 0 {
		p.Paths.Outbox = ""
	}
	if p.Overlay {
		c.planVolumes(p)
	}
	return p, err
}

// planVolumes says what the sandbox gets of its workspace's overlays.
func (c Config) planVolumes(p *wire.Plan) {
	w := c.Workspace
	p.Base, p.Unguarded, p.ChangesOnDisk = w.volumes[0].Base, w.config.Unguarded, w.onDisk
	if c.EmptyHome {
		return
	}
	for _, v := range w.volumes[1:] {
		if !filepath.IsAbs(v.Target) {
			v.Target = filepath.Join(p.Paths.Home, v.Target)
		}
		p.Shared = append(p.Shared, v.Target)
	}
}

func wireRules(rules []Rule) (converted []wire.Rule) {
	for _, rule := range rules {
		converted = append(converted, wire.Rule(rule))
	}
	return converted
}
