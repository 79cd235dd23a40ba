package runner

import "context"

// Spare is the first processes of a sandbox, started ahead of time. Their start
// is most of what [New] costs, and can overlap with the caller's other work.
type Spare struct {
	tier    Isolation
	started chan *helper // gives the helper once, and then nil
}

// NewSpare starts a Spare in the background, for [Config.Spare]. Close it if it
// may not have been used.
func NewSpare(isolation Isolation) *Spare {
	s := &Spare{tier: Namespaces, started: make(chan *helper, 1)}
	if isolation == Landlock {
		s.tier = Landlock
	}
	go func() {
		defer close(s.started)
		if isolation != Sudo { // which is not to be called on a guess
			h, _ := spawn(context.Background(), s.tier, roleInit) // New tries again, and reports
			s.started <- h
		}
	}()
	return s
}

// take returns the helper, if it is of the tier and has not been taken.
func (s *Spare) take(tier Isolation) *helper {
	if s == nil || s.tier != tier {
		return nil
	}
	return <-s.started
}

// Close ends the processes, unless a sandbox has taken them over.
func (s *Spare) Close() error {
	if h := <-s.started; h != nil {
		h.close()
	}
	return nil
}
