// Package redact finds and masks secrets in a stream.
package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/zricethezav/gitleaks/v8/detect"
)

// ErrTooShort reports a secret so short or common that masking it would wreck a log.
var ErrTooShort = errors.New("the value is too short or too common to mask")

type secret struct{ name, form string }

type state struct {
	mu      sync.Mutex
	secrets []secret
	extra   []*detect.Detector
}

// Redactor masks secrets. It is safe for concurrent use.
type Redactor struct {
	*state
	knownOnly bool
}

// New returns a Redactor with the built-in rules.
func New() *Redactor { return &Redactor{state: &state{}} }

// KnownOnly returns a live view of r without pattern rules.
func (r *Redactor) KnownOnly() *Redactor { return &Redactor{r.state, true} }

// AddRules adds rules in gitleaks' TOML format.
func (r *Redactor) AddRules(toml []byte) error {
	cfg, err := gitleaksConfig(toml)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.extra = append(r.extra, detect.NewDetector(cfg))
	return nil
}

// AddSecret makes value a known secret, masked under name.
func (r *Redactor) AddSecret(name, value string) error {
	if value = strings.TrimSpace(value); len(value) < 6 {
		return ErrTooShort
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) < 6 {
			continue
		}
		b := []byte(line)
		for _, form := range []string{line, base64.StdEncoding.EncodeToString(b[:len(b)/3*3]), hex.EncodeToString(b), url.QueryEscape(line)} {
			r.secrets = append(r.secrets, secret{name, form})
		}
	}
	return nil
}

// AddEnviron adds the variables whose names mark them as secrets, and returns the names.
func (r *Redactor) AddEnviron(environ []string) []string {
	var names []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		for _, suffix := range []string{"TOKEN", "SECRET", "PASSWORD", "_KEY"} {
			if strings.HasSuffix(name, suffix) && r.AddSecret(name, value) == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// Option adjusts one scan.
type Option func(*options)

type options struct {
	path      string
	onFinding func(Finding)
}

// WithPath names the file being scanned, for the rules that need a path.
func WithPath(path string) Option { return func(o *options) { o.path = path } }

// OnFinding calls report for each secret, in order.
func OnFinding(report func(Finding)) Option { return func(o *options) { o.onFinding = report } }

// Redact masks the secrets in s.
func (r *Redactor) Redact(s string, opts ...Option) (Text, []Finding) {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	r.mu.Lock()
	secrets, detectors := r.secrets, r.extra
	r.mu.Unlock()
	var findings []Finding
	mask := func(value, rule string, known bool) {
		if before, _, ok := strings.Cut(s, value); ok && value != "" {
			findings = append(findings, Finding{rule, known, 1 + strings.Count(before, "\n"), len(before) - strings.LastIndexByte(before, '\n')})
			s = strings.ReplaceAll(s, value, "[REDACTED:"+rule+"]")
		}
	}
	for _, k := range secrets {
		mask(k.form, k.name, true)
	}
	if d, err := detector(); err == nil && !r.knownOnly {
		for _, d := range append([]*detect.Detector{d}, detectors...) {
			for _, f := range d.DetectString(s) {
				mask(f.Secret, f.RuleID, false)
			}
		}
	}
	for _, f := range findings {
		if o.onFinding != nil {
			o.onFinding(f)
		}
	}
	return Text{s}, findings
}

// Sprintf formats and redacts.
func (r *Redactor) Sprintf(format string, args ...any) Text {
	text, _ := r.Redact(fmt.Sprintf(format, args...))
	return text
}

// Scan reads src to its end and returns where its secrets are.
func (r *Redactor) Scan(src io.Reader, opts ...Option) ([]Finding, error) {
	data, err := io.ReadAll(src)
	_, findings := r.Redact(string(data), opts...)
	return findings, err
}

// Writer redacts a stream. Close flushes it.
type Writer struct {
	r       *Redactor
	sink    func(Text) error
	opts    []Option
	pending []byte
}

// NewWriter returns a Writer that passes redacted bytes to dst.
func (r *Redactor) NewWriter(dst io.Writer, opts ...Option) *Writer {
	return r.NewTextWriter(func(t Text) error { _, err := io.WriteString(dst, t.s); return err }, opts...)
}

// NewTextWriter returns a Writer that passes redacted pieces to sink.
func (r *Redactor) NewTextWriter(sink func(Text) error, opts ...Option) *Writer {
	return &Writer{r: r, sink: sink, opts: opts}
}

func (w *Writer) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	return len(p), w.flush(bytes.LastIndexByte(w.pending, '\n') + 1)
}

// Close flushes what is held back. It does not close the destination.
func (w *Writer) Close() error { return w.flush(len(w.pending)) }

func (w *Writer) flush(n int) error {
	if n == 0 {
		return nil
	}
	text, _ := w.r.Redact(string(w.pending[:n]), w.opts...)
	w.pending = w.pending[n:]
	return w.sink(text)
}
