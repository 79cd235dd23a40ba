package runner

import (
	"context"
	"sync"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Spare is the first processes of a sandbox, started ahead of time. Their start
// is most of what [New] costs, and can overlap with the caller's other work.
type Spare struct {
	tier     Isolation
	started  chan *backend.Process // gives the process once, and then nil
	settings *func() []string      // of the system directories; a pointer keeps a Spare comparable
}

// NewSpare starts a Spare in the background, for [Config.Spare]. Close it if it
// may not have been used.
func NewSpare(isolation Isolation) *Spare {
	s := &Spare{tier: isolation.tiers()[0], started: make(chan *backend.Process, 1), settings: new(sync.OnceValue(systemSettings))}
	go (*s.settings)()
	go func() {
		defer close(s.started)
		if b, err := isolation.backend(); err == nil && b.Traits().Spare {
			p, _ := b.Start(context.Background(), wire.RoleInit) // New tries again, and reports
			s.started <- p
		}
	}()
	return s
}

// take returns the process, if it is of the tier and has not been taken.
func (s *Spare) take(tier Isolation) *backend.Process {
	if s == nil || s.tier != tier {
		return nil
	}
	return <-s.started
}

// Close ends the processes, unless a sandbox has taken them over.
func (s *Spare) Close() error {
	if p := <-s.started; p != nil {
		p.Close()
	}
	return nil
}
