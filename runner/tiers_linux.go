package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/roles"
)

// Init is where a program says that it may be executed again as a part of a
// sandbox. Such a process plays its part while this package is initialised, and
// never gets here.
func Init() {}

// LandlockABI returns the version of the kernel's Landlock, or 0 if it is off.
func LandlockABI() int { return landlock.ABI() }

// tiers lists those to try, in order. They all have the same paths.
func (i Isolation) tiers() []Isolation {
	if i == Auto {
		return []Isolation{Namespaces, Sudo}
	}
	return []Isolation{cmp.Or(i, Namespaces)}
}

// backend returns that of the first tier to try.
func (i Isolation) backend() (backend.Backend, error) {
	if b := roles.Tiers[string(i.tiers()[0])]; b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("there is no isolation %q", i)
}

func (i Isolation) errNeedsMounts(what string) error {
	return fmt.Errorf("%s needs mounts, which the %s tier does not have; do without it, or use another isolation", what, i)
}

// start starts a role and lets setUp bring it to work. For Auto that is the
// probe: under AppArmor a namespace can be created, and then not used.
func (i Isolation) start(ctx context.Context, role string, spare *Spare, setUp func(*backend.Process, Isolation) error) (*backend.Process, error) {
	var failure SetupError
	for _, tier := range i.tiers() {
		var err error
		p := spare.take(tier)
		if p == nil {
			p, err = roles.Tiers[string(tier)].Start(ctx, role)
		}
		if err == nil {
			stop := context.AfterFunc(ctx, p.Conn.Close)
			if err = setUp(p, tier); stop() && err == nil {
				return p, nil
			}
			p.Close()
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		failure.Attempts = append(failure.Attempts, Attempt{tier, err})
	}
	return nil, &failure
}
