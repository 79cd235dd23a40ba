package record

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/redact"
)

// The limits on what a command may ask to have masked.
const (
	maxMasks     = 500
	maxMaskBytes = 64 << 10
)

const maskName = "add-mask"

// masks are the values that a sandbox named with add-mask. They apply to what
// it says, and never to what Fumehood says of it.
type masks struct {
	redact.Masks

	mu      sync.Mutex
	values  []string
	size    int
	refused map[string]bool // the reasons that have been given
}

// HonourMasks returns a writer to stream that obeys add-mask.
func (r *Record) HonourMasks(stream io.WriteCloser) io.WriteCloser {
	return recovering{actions.MaskFilter(stream, func(value string, whole bool) {
		if why := r.masks.add(value, whole); why != "" {
			r.Say(actions.Warning, "a value of add-mask will not be masked: %s", why)
		}
	})}
}

// AddMask takes a value that an earlier step of the job named.
func (r *Record) AddMask(value string) { r.masks.add(value, true) }

// Masks returns the values that add-mask has named, and a redactor that knows
// them too. Both are nil if there are none.
func (r *Record) Masks() ([]string, *redact.Redactor) {
	r.masks.mu.Lock()
	defer r.masks.mu.Unlock()
	if len(r.masks.values) == 0 {
		return nil, nil
	}
	return slices.Clone(r.masks.values), r.masks.Redactor
}

// add returns why the value is refused, the first time that one is for that reason.
func (m *masks) add(value string, whole bool) (why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch value = strings.TrimSpace(value); {
	case value == "" || slices.Contains(m.values, value):
	case !whole || len(m.values) == maxMasks || m.size+len(value) > maxMaskBytes:
		why = "a job may name 500 values, of 64 KiB together; print fewer secrets"
	case m.Add(maskName, value) != nil:
		why = "it is a common word or shorter than 6 bytes; use a longer one"
	default:
		m.values, m.size = append(m.values, value), m.size+len(value)
	}
	if why == "" || m.refused[why] {
		return ""
	}
	m.refused[why] = true
	return why
}

// inEvent masks the parts of an event that quote the sandbox. Which program
// ran, and what was decided, cannot be hidden.
func (m *masks) inEvent(e audit.Event) audit.Event {
	m.mu.Lock()
	some := len(m.values) > 0
	m.mu.Unlock()
	hide := func(text string) string {
		if command := "::" + maskName + "::"; strings.HasPrefix(text, command) { // echo is about to print it
			return command + "[REDACTED:" + maskName + "]"
		} else if some && text != "" {
			return m.Sprintf("%s", text).String()
		}
		return text
	}
	e.Args, e.Input, e.Output = slices.Clone(e.Args), hide(e.Input), hide(e.Output)
	for i, arg := range e.Args {
		e.Args[i] = hide(arg)
	}
	return e
}
