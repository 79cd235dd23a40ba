package runner

import (
	"context"
	"fmt"
	"sync"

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

// survey is what a line of spares has found out about the host.
type survey struct {
	settings func() []string // of the system directories

	mu    sync.Mutex
	begun map[string]*viewBuilder // by request
}

func newSurvey() *survey {
	return &survey{settings: sync.OnceValue(systemSettings), begun: map[string]*viewBuilder{}}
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

// Survey looks through what Path and ToolCache show, which is slow, and needs no
// workspace. That saves [New] the time if it gets the same two and the same Hide,
// and its workspace's tree lies in Hide.
func (s *Spare) Survey(c Config) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	_, _ = s.host.begin(c.hostRequest("")) // New tries again, and reports
}

// view returns what a sandbox is to see of the host. The Spare may be nil.
func (s *Spare) view(c Config) (wire.View, error) {
	host := newSurvey()
	if s != nil {
		host = s.host
	}
	host.mu.Lock()
	defer host.mu.Unlock()
	b, err := host.begin(c.hostRequest(c.Workspace.config.Tree))
	if err != nil {
		return wire.View{}, err
	}
	return b.finish(c, host.settings())
}

// begin is beginView, once for each request. The caller holds mu.
func (s *survey) begin(request hostRequest) (_ *viewBuilder, err error) {
	key := fmt.Sprintf("%q", request)
	if s.begun[key] == nil {
		s.begun[key], err = beginView(request)
	}
	return s.begun[key], err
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
