package session

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/record"
)

// trouble is what the providers' answers say is wrong with an account.
type trouble struct {
	sync.Mutex
	said   []string
	latest string // "" once a model has answered again
}

// onAnswer says each trouble at once, since an agent may retry for minutes.
func (s *session) onAnswer(found string) {
	const maxSaid = 10
	t := &s.trouble
	t.Lock()
	defer t.Unlock()
	if t.latest = found; found != "" && len(t.said) < maxSaid && !slices.Contains(t.said, found) {
		t.said = append(t.said, found)
		s.rec.Say(actions.Warning, "%s", found)
	}
}

// explain adds the likely cause to err, if the last request to a model failed.
func (t *trouble) explain(err error) error {
	t.Lock()
	defer t.Unlock()
	if err == nil || t.latest == "" {
		return err
	}
	explained := fmt.Errorf("%w; before that, %s", err, t.latest)
	if stop, ok := errors.AsType[*record.Stop](err); ok {
		return &record.Stop{Outcome: stop.Outcome, Status: stop.Status, Reason: explained}
	}
	return explained
}
