package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/redact"
)

// Bounds that keep a flood from growing the memory, the report or the log.
const (
	maxSubjects    = 50   // named in one group; the rest are only counted
	maxSubjectSize = 200  // bytes
	maxRedactions  = 1000 // recorded one by one
)

// Totals sums up a log.
type Totals = totals[redact.Text]

type totals[S any] struct {
	Programs int        `json:"programs"`
	Masked   tally[S]   `json:"masked"`
	Refused  tally[S]   `json:"refused"` // programs, requests and tool calls
	Alerts   []alert[S] `json:"alerts"`
	Chain    Chain      `json:"audit"`
}

// alert is the group of all alerts of one kind.
type alert[S any] struct {
	Kind AlertKind `json:"kind"`
	tally[S]
}

// tally counts things by name, in the order in which they first happened.
type tally[S any] struct {
	Total int        `json:"total"`
	Items []count[S] `json:"items,omitempty"`
}

type count[S any] struct {
	Name  S   `json:"name"`
	Count int `json:"count"`
}

func tick(t *tally[redact.Text], name redact.Text) {
	t.Total++
	name, _ = name.Cut(maxSubjectSize)
	if i := slices.IndexFunc(t.Items, func(c count[redact.Text]) bool { return c.Name == name }); i >= 0 {
		t.Items[i].Count++
	} else if len(t.Items) < maxSubjects {
		t.Items = append(t.Items, count[redact.Text]{name, 1})
	}
}

// List names the first few things on one line, each passed through quote.
func (t tally[S]) List(quote func(string) string) string {
	const few = 10
	var names []string
	rest := t.Total
	for _, c := range t.Items[:min(few, len(t.Items))] {
		name := quote(fmt.Sprint(c.Name))
		if rest -= c.Count; c.Count > 1 {
			name += fmt.Sprintf(" (%d times)", c.Count)
		}
		names = append(names, name)
	}
	if rest > 0 {
		names = append(names, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(names, ", ")
}

// Refused is the Decision that Totals counts.
const Refused = "refused"

// sum counts f, and reports whether it is to be written.
func (l *Log) sum(f fields[redact.Text]) bool {
	t := &l.totals
	if f.Alert != "" {
		i := slices.IndexFunc(t.Alerts, func(a alert[redact.Text]) bool { return a.Kind == f.Alert })
		if i < 0 {
			i, t.Alerts = len(t.Alerts), append(t.Alerts, alert[redact.Text]{Kind: f.Alert})
		}
		tick(&t.Alerts[i].tally, f.Subject)
	}
	if f.Decision.String() == Refused && f.Kind != Approval {
		tick(&t.Refused, f.Subject)
	}
	switch f.Kind {
	case Exec:
		t.Programs++
	case Redaction:
		tick(&t.Masked, f.Subject)
		return t.Masked.Total <= maxRedactions
	}
	return true
}

// Totals returns the sums so far.
func (l *Log) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.totals
	t.Masked.Items, t.Refused.Items = slices.Clone(t.Masked.Items), slices.Clone(t.Refused.Items)
	t.Alerts = append([]alert[redact.Text]{}, t.Alerts...)
	for i := range t.Alerts {
		t.Alerts[i].Items = slices.Clone(t.Alerts[i].Items)
	}
	return t
}
