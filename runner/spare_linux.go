package runner

import (
	"context"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Spare is the first processes of a sandbox, started ahead of time. Their start
// is most of what [New] costs, and can overlap with the caller's other work.
type Spare struct {
	tier    Isolation
	started chan *backend.Process // gives the process once, and then nil
	host    *survey
}

// NewSpare starts a Spare in the background, for [Config.Spare]. Close it if it
// may not have been used.
func NewSpare(isolation Isolation) *Spare {
	host := newSurvey()
	go host.settings()
	return startSpare(isolation, host)
}

// Next starts another Spare of the same tier. The sandboxes of both are shown the
// host's files as they were found for the first, which saves searching again.
func (s *Spare) Next() *Spare { return startSpare(s.tier, s.host) }

func startSpare(isolation Isolation, host *survey) *Spare {
	s := &Spare{tier: isolation.tiers()[0], started: make(chan *backend.Process, 1), host: host}
	go func() {
		defer close(s.started)
		if b, err := isolation.backend(); err == nil && b.Traits().Spare {
			p, _ := b.Start(context.Background(), wire.RoleInit) // New tries again, and reports
			s.started <- p
		}
	}()
	return s
}

// Survey looks through what c's Path and ToolCache show, which is slow and needs no
// workspace. That saves [New] the time if it gets the same two and the same Hide,
// with its tree in Hide.
func (s *Spare) Survey(c Config) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	_, _ = s.host.begin(c.hostRequest("")) // New tries again, and reports
}

// survey returns that of the Spare, which may be nil.
func (s *Spare) survey() *survey {
	if s == nil {
		return newSurvey()
	}
	return s.host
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
