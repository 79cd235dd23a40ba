// Package redact finds and masks secrets in a stream.
//
// Make a [Redactor], tell it the secrets that you know, and write through
// [Redactor.NewWriter]. It masks those secrets in the forms in which programs
// print them, and whatever matches gitleaks' rules or its own, also when that
// is escaped, encoded or broken up by colour codes. A mask reads
// [REDACTED:name].
//
// # Guarantees
//
// The output does not depend on how the input is split. Text without a secret
// passes byte for byte, and a finished line passes at once unless it may begin
// a longer secret. Memory is bounded and time is linear; text that would take
// more work is withheld. Nothing in the text can switch scanning off.
//
// # Limits
//
// A secret that was encrypted, compressed, reversed or printed in small pieces
// passes. Keep secrets away from untrusted code, and redact as a second line.
package redact

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/redact/internal/rules"
)

// Redactor masks secrets. It is safe for concurrent use, and what is added to
// it applies at once to the writers that it has made.
type Redactor struct {
	*knowledge
	knownOnly bool
	added     *added // nil but in a [Masks]
}

type knowledge struct {
	mu       sync.Mutex
	forms    []form
	seen     map[string]int // each form's place, by its text
	extra    []*rules.Rule
	matchers map[bool]*matcher // by knownOnly; dropped when anything is added
}

// New returns a Redactor with the built-in rules.
func New() *Redactor {
	return &Redactor{knowledge: &knowledge{seen: map[string]int{}, matchers: map[bool]*matcher{}}}
}

// KnownOnly returns a live view of r that has its known secrets and no rules.
// So that no [Text] is made by matching against nothing, the rules still apply
// to the view's Sprintf and, while it knows no secret, to all that makes one.
func (r *Redactor) KnownOnly() *Redactor { return &Redactor{knowledge: r.knowledge, knownOnly: true} }

// AddRules adds rules in gitleaks' TOML format. Their allowlists apply to them
// alone, and only those that go by the match or the secret.
func (r *Redactor) AddRules(toml []byte) error {
	more, err := rules.Parse(toml)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.extra = append(r.extra, more...)
	clear(r.matchers)
	return nil
}

// forText returns the redactor that makes a Text for r.
func (r *Redactor) forText() *Redactor {
	if r.knownOnly && r.matcher().idle {
		return &Redactor{knowledge: r.knowledge}
	}
	return r
}

func (r *Redactor) matcher() *matcher {
	var builtin []*rules.Rule
	if !r.knownOnly {
		builtin = rules.Builtin() // slow the first time, so not under the lock
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.matchers[r.knownOnly]
	if m == nil {
		if builtin != nil {
			builtin = slices.Concat(builtin, r.extra)
		}
		m = newMatcher(r.forms, builtin)
		r.matchers[r.knownOnly] = m
	}
	return r.added.over(m, r.forms)
}

// Option adjusts one scan.
type Option func(*Writer)

// WithPath names the file being scanned, for the rules that need a path.
func WithPath(path string) Option { return func(w *Writer) { w.path = path } }

// OnFinding calls report for each secret, in order.
func OnFinding(report func(Finding)) Option {
	return func(w *Writer) { w.reports = append(w.reports, report) }
}

// Redact masks the secrets in s.
func (r *Redactor) Redact(s string, opts ...Option) (Text, []Finding) {
	var (
		out      strings.Builder
		findings []Finding
	)
	w := r.forText().NewWriter(&out, opts...)
	OnFinding(func(f Finding) { findings = append(findings, f) })(w)
	_, _ = w.Write([]byte(s)) // a Builder cannot fail
	_ = w.Close()
	return Text{out.String()}, findings
}

// Sprintf formats and redacts.
func (r *Redactor) Sprintf(format string, args ...any) Text {
	withRules := Redactor{knowledge: r.knowledge, added: r.added}
	text, _ := withRules.Redact(fmt.Sprintf(format, args...))
	return text
}

// Unscanned is the rule of a finding that stands for withheld text.
const Unscanned = "unscanned"

// ErrUnscanned reports text that would have taken too much work to scan.
var ErrUnscanned = errors.New("a part of the text is too costly to scan")

// scanBuffers spare each small file and variable one of its own.
var scanBuffers = sync.Pool{New: func() any { return new(make([]byte, 16<<10)) }}

// Scan reads src to its end and returns where its secrets are. The error is
// that of src, or [ErrUnscanned].
func (r *Redactor) Scan(src io.Reader, opts ...Option) (findings []Finding, err error) {
	w, spare := r.NewWriter(io.Discard, opts...), scanBuffers.Get().(*[]byte)
	w.buf = (*spare)[:0]
	defer scanBuffers.Put(spare)
	OnFinding(func(f Finding) {
		if f.Rule == Unscanned && !f.Known {
			err = fmt.Errorf("line %d: %w", f.Line, ErrUnscanned)
		} else {
			findings = append(findings, f)
		}
	})(w)
	_, readErr := w.ReadFrom(src)
	closeErr := w.Close()
	return findings, errors.Join(readErr, closeErr, err)
}
