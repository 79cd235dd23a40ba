package vm

import (
	"cmp"
	"maps"
	"runtime"
	"slices"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/guest"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// hostsBuilder is the tier that builds QEMU's sandbox, however its init was started.
const hostsBuilder = "namespaces"

const (
	defaultMemory = 2 << 30
	guestsOwn     = 384 << 20 // its kernel, and this program three times
	hostsOwn      = 1 << 30   // QEMU and the relay
	hostsThreads  = 256
)

// guestMemory leaves room for the limit to run out before the machine does. The
// kernel spends a 64th on keeping track of the rest.
func guestMemory(p *wire.Plan) int64 {
	limit := cmp.Or(p.Limits.Memory, defaultMemory)
	return limit + limit/32 + guestsOwn
}

// forQEMU are the parts of a view that QEMU itself runs from.
var forQEMU = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"}

// isGuestsOwn reports whether the guest's kernel makes a path, and the host's would mislead.
func isGuestsOwn(path string) bool { return osutil.Within(path, "/sys") }

// outerPlan is that of QEMU's sandbox. Beneath [guest.Fixed] and [guest.Live] it has
// what the command may see, and no more: that is all that QEMU shares.
func outerPlan(p *wire.Plan) *wire.Plan {
	outer := &wire.Plan{
		Tier: hostsBuilder, Owner: p.Owner, ABI: p.ABI, NoLandlock: p.NoLandlock,
		Tree: p.Tree, Overlay: p.Overlay, ReadOnly: p.ReadOnly, ChangesAt: p.ChangesAt, ChangesOnDisk: p.ChangesOnDisk,
		Unguarded: true, // the caller looks at the upper layer itself
		Paths:     wire.Paths{Workspace: guest.Volume(0), Home: p.Paths.Home, Temp: p.Paths.Temp, Outbox: p.Paths.Outbox},
		Listen:    p.Listen, Endpoints: p.Endpoints, NameServer: p.NameServer, OutboxSize: p.OutboxSize,
		Limits: wire.Limits{Memory: guestMemory(p) + hostsOwn, Disk: p.Limits.Disk, Processes: hostsThreads + 4*runtime.NumCPU()},
		Allow:  []wire.Rule{{p.VM.QEMU[0]}},
		View:   wire.View{Links: maps.Clone(p.View.Links), Mounts: []wire.Mount{{Source: p.Tree, Target: guest.Tree}}},
	}
	if !p.VM.Emulate {
		outer.Device = kvmDevice
	}
	if p.Overlay && !p.ChangesOnDisk {
		outer.Limits.Memory += cmp.Or(p.Limits.Memory, defaultMemory)
	}
	for i := range p.Shared {
		outer.Shared, outer.Paths.Home = append(outer.Shared, guest.Volume(1+i)), guest.Volume(1)
	}
	show := func(source, target string) {
		outer.View.Mounts = append(outer.View.Mounts, wire.Mount{Source: source, Target: target})
	}
	if p.Base != "" {
		show(p.Base, guest.Base)
	}
	for _, m := range p.View.Mounts {
		if !isGuestsOwn(m.Target) {
			show(m.Source, guest.View+m.Target)
		}
		if osutil.WithinAny(m.Target, forQEMU) && (m.Source == m.Target || m.Source == "") {
			show(m.Source, m.Target)
		}
	}
	maps.DeleteFunc(outer.View.Links, func(name, _ string) bool { return !osutil.WithinAny(name, forQEMU) })
	return outer
}

// innerPlan is p in the guest's terms. The listener becomes one more endpoint, at
// the port that the caller has been given.
func innerPlan(p *wire.Plan, listener []wire.Address) *wire.Plan {
	inner := *p
	inner.Tier, inner.Tree, inner.ChangesAt, inner.Owner.Switch = hostsBuilder, guest.Tree, "", true
	inner.Listen, inner.Endpoints = false, slices.Concat(listener, p.Endpoints)
	inner.ChangesOnDisk, inner.VM.Kernel = false, "" // the host measures its own disk
	if p.Base != "" {
		inner.Base = guest.Base
	}
	inner.View.Mounts = nil
	for _, m := range p.View.Mounts {
		if m.Source != "" && !isGuestsOwn(m.Target) {
			m.Source = guest.View + m.Target
		}
		inner.View.Mounts = append(inner.View.Mounts, m)
	}
	return &inner
}
