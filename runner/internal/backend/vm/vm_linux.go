// Package vm is the tier in which a sandbox has a kernel of its own.
//
//	caller ── session ─┬─ init ── ╔═ a usual sandbox ═══════════════════════════╗
//	                   └───────── ║ relay ── QEMU ── guest ── init ── a command ║
//	                              ╚═════════════════════════════════════════════╝
//
// To the caller, a session is an init like any other. It builds a usual sandbox
// for QEMU, which holds the limits and has the broker's sockets, the overlays and
// the outbox. There the relay stands in for the command. All that comes from
// inside that box is distrusted.
package vm

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/backend/namespaces"
	"github.com/fumehood/fumehood/runner/internal/backend/sudo"
	"github.com/fumehood/fumehood/runner/internal/backend/vm/guest"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Backend is the tier. The command has the paths of the one within.
type Backend struct{ namespaces.Backend }

// Traits says that nothing can start before the plan is known.
func (b Backend) Traits() backend.Traits {
	traits := b.Backend.Traits()
	traits.Spare = false
	return traits
}

// Prepare asks for the upper layers, in which the guest's gate looks for changes.
func (b Backend) Prepare(p *wire.Plan, stateDir string) error {
	p.ChangesAt = guest.Changes
	return b.Backend.Prepare(p, stateDir)
}

// Start implements [backend.Backend]. An overlay's keeper is the host's, so a
// guest cannot hide what it changed.
func (Backend) Start(ctx context.Context, role string) (*backend.Process, error) {
	tier, err := hostTier()
	if err != nil {
		return nil, err
	}
	p, err := tier.Start(ctx, role)
	if err != nil || role != wire.RoleInit {
		return p, err
	}
	caller, ours, err := wire.Pair()
	if err != nil {
		p.Close()
		return nil, err
	}
	go (&session{caller: wire.NewConn(ours), init: p.Conn}).run()
	p.Conn = caller
	return p, nil
}

// hostTier finds the tier for QEMU's sandbox, by building one.
var hostTier = sync.OnceValues(func() (backend.Backend, error) {
	plain := try(namespaces.Backend{})
	if plain == nil {
		return namespaces.Backend{}, nil
	}
	if err := try(sudo.Backend{}); err != nil {
		return nil, fmt.Errorf("QEMU needs a sandbox of its own (namespaces: %w; sudo: %w); fumehood doctor says how to get one", plain, err)
	}
	return sudo.Backend{}, nil
})

func try(tier backend.Backend) error {
	p, err := tier.Start(context.Background(), wire.RoleInit)
	if err != nil {
		return err
	}
	defer p.Close()
	plan := &wire.Plan{Tier: hostsBuilder, Owner: p.Owner, NoLandlock: true, Tree: "/usr", ReadOnly: true, Paths: wire.Paths{Workspace: "/usr"}}
	if err = tier.Prepare(plan, os.TempDir()); err == nil {
		_, err = p.Call(wire.Message{Kind: wire.Build, Plan: plan})
	}
	return err
}
