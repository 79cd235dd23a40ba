package rest

import (
	"encoding/json"
	"sync"
)

// Event returns a function that reads the run's event into an E, once. Without
// an event, that is the zero value.
func Event[E any](read func() ([]byte, error)) func() (*E, error) {
	return sync.OnceValues(func() (*E, error) {
		var e E
		payload, err := read()
		if err != nil || len(payload) == 0 {
			return &e, err
		}
		return &e, Failure("the file that GITHUB_EVENT_PATH names is not an event", json.Unmarshal(payload, &e))
	})
}
