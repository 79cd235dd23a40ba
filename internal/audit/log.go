package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

const (
	maxContent = 64 << 10 // of a tool's parameters, and of its result
	maxLogSize = 1 << 30
	// reserve keeps room for the records that tell how a full log's run ended.
	reserve = 1 << 20
)

// ErrFull ends a run that can no longer be recorded.
var ErrFull = errors.New("the audit log has reached its limit of 1 GiB")

// Log records events as they happen. It is safe for concurrent use.
type Log struct {
	redactor *redact.Redactor

	mu      sync.Mutex
	dst     io.Writer
	line    bytes.Buffer
	room    int
	failure error
	totals  Totals
}

// NewLog returns a Log that writes to dst, one whole line a write.
func NewLog(dst io.Writer, redactor *redact.Redactor) *Log {
	return &Log{dst: dst, redactor: redactor, room: maxLogSize}
}

// Record redacts e and appends it. After one failure every call fails, so that
// a caller who cannot act on an error may leave it to the next.
func (l *Log) Record(e Event) error {
	clean := l.redact(e)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sum(clean) && (l.failure == nil || e.Kind == End && errors.Is(l.failure, ErrFull)) {
		if err := l.append(clean); err != nil {
			l.failure = err
		}
	}
	return l.failure
}

func (l *Log) append(f fields[redact.Text]) error {
	l.line.Reset()
	encoder := json.NewEncoder(&l.line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record[redact.Text]{Version, l.totals.Chain.Records + 1, time.Now().UTC(), f, l.totals.Chain.Head}); err != nil {
		return err
	}
	if l.line.Len() > l.room-reserve && f.Kind != End {
		return ErrFull
	}
	if _, err := l.dst.Write(l.line.Bytes()); err != nil {
		return fmt.Errorf("writing the audit log: %w; free some space, or set out to another disk", err)
	}
	l.room -= l.line.Len()
	l.totals.Chain = Chain{hashOf(l.line.Bytes()), l.totals.Chain.Records + 1}
	return nil
}

func hashOf(line []byte) string {
	sum := sha256.Sum256(line)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func (l *Log) redact(e Event) fields[redact.Text] {
	input, inputCut := l.text(e.Input).Cut(maxContent)
	output, outputCut := l.text(e.Output).Cut(maxContent)
	return fields[redact.Text]{
		Kind: e.Kind, Alert: e.Alert, Subject: l.text(e.Subject), Source: l.text(e.Source),
		Program: e.Program, Parent: e.Parent, PID: e.PID, Script: l.text(e.Script), Args: l.arguments(e.Args), Dir: l.text(e.Dir),
		Decision: l.text(e.Decision), Reason: l.text(e.Reason), Status: e.Status, Duration: e.Duration,
		Call: l.text(e.Call), Input: input, Output: output, Cut: e.Cut || inputCut || outputCut,
	}
}

func (l *Log) text(s string) redact.Text {
	text, _ := l.findings(s)
	return text
}

// findings redacts s, and escapes it if JSON would lose some of its bytes.
func (l *Log) findings(s string) (redact.Text, int) {
	if s == "" {
		return redact.Text{}, 0
	}
	text, found := l.redactor.Redact(s)
	if !utf8.ValidString(text.String()) {
		text, _ = l.redactor.Redact(textfile.Printable(text.String()))
	}
	return text, len(found)
}

// arguments redacts each argument. Some secrets show only in the whole command
// ("--password", "hunter2"); then the whole is recorded as one argument.
func (l *Log) arguments(args []string) []redact.Text {
	clean, masked := make([]redact.Text, len(args)), make([]string, len(args))
	for i, arg := range args {
		clean[i] = l.text(arg)
		masked[i] = clean[i].String()
	}
	if len(args) > 1 {
		if whole, more := l.findings(strings.Join(masked, " ")); more > 0 {
			return []redact.Text{whole}
		}
	}
	return clean
}
