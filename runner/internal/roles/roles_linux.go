// Package roles turns this program into a part of a sandbox, when it was started as one.
package roles

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/backend/landlock"
	"github.com/fumehood/fumehood/runner/internal/backend/namespaces"
	"github.com/fumehood/fumehood/runner/internal/backend/sudo"
	"github.com/fumehood/fumehood/runner/internal/backend/vm"
	"github.com/fumehood/fumehood/runner/internal/backend/vm/guest"
	"github.com/fumehood/fumehood/runner/internal/backend/vm/relay"
	"github.com/fumehood/fumehood/runner/internal/initproc"
	"github.com/fumehood/fumehood/runner/internal/keeper"
	"github.com/fumehood/fumehood/runner/internal/stage"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Tiers are the back ends, by the name that a caller asks for.
var Tiers = map[string]backend.Backend{
	"namespaces": namespaces.Backend{},
	"sudo":       sudo.Backend{},
	"landlock":   landlock.Backend{},
	"vm":         vm.Backend{},
}

// A role is played from here, and not from main, so that it does not wait for
// the initialisers of the rest of the program. Go runs them in the order of their
// import paths, each as soon as its imports are done. It also runs them on the
// main thread, which the stage depends on.
func init() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case wire.RoleInit:
		play(func(caller *wire.Conn) error { return initproc.Run(caller, Tiers) })
	case wire.RoleStage:
		play(stage.Run)
	case wire.RoleKeeper:
		play(keeper.Run)
	case wire.RoleSudo:
		exit(sudo.RunAsRoot(os.Args[2:]))
	case wire.RoleRelay:
		exit(relay.Run())
	case wire.RoleGuest:
		exit(guest.Run())
	}
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(125)
	}
	os.Exit(0)
}

func play(role func(*wire.Conn) error) {
	unix.CloseOnExec(3)
	parent := wire.NewConn(os.NewFile(3, "socket"))
	if err := role(parent); err != nil {
		_ = parent.Send(wire.Message{Kind: wire.Failed, Error: err.Error()})
		os.Exit(125)
	}
	os.Exit(0)
}
