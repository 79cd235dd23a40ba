package actions

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// Log is the job's log: our stdout and stderr. It takes only redacted text, and
// under a runner that text cannot issue a workflow command.
type Log struct {
	out, err stream
	runner   bool
	end      func()
	group    atomic.Pointer[stream] // on which a wrapped step has a group open
}

// NewLog returns a Log; runner says whether an Actions runner reads it.
func NewLog(stdout, stderr io.Writer, runner bool) *Log {
	ending := make(chan struct{})
	return &Log{
		out:    stream{dst: stdout, ending: ending},
		err:    stream{dst: stderr, ending: ending},
		runner: runner,
		end:    sync.OnceFunc(func() { close(ending) }),
	}
}

// IsOneFile reports whether stdout and stderr are the same pipe, terminal or file.
func (l *Log) IsOneFile() bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat() // nil is the same as no other
		}
		return info
	}
	return os.SameFile(stat(l.out.dst), stat(l.err.dst))
}

// Out writes to stdout.
func (l *Log) Out(text redact.Text) error { return l.out.write(l.safe(text)) }

// Err writes to stderr.
func (l *Log) Err(text redact.Text) error { return l.err.write(l.safe(text)) }

func (l *Log) safe(text redact.Text) string {
	if l.runner {
		return defuse(text.String())
	}
	return text.String()
}

// Level is how serious a message is.
type Level string

// The levels. All but Info become annotations under a runner.
const (
	Info    Level = ""
	Notice  Level = "notice"
	Warning Level = "warning"
	Error   Level = "error"
)

// Say writes one of our own messages to stderr, on a line of its own.
func (l *Log) Say(level Level, message redact.Text) {
	line := "fumehood: " + textfile.Printable(message.String()) + "\n"
	if l.runner {
		line = defuse(line)
		if level != Info {
			line = "::" + string(level) + " title=Fumehood::" + escapeData(strings.TrimSuffix(line, "\n")) + "\n"
		}
	}
	if l.group.Load() != nil { // or the message would be folded away
		line = endGroup + "\n" + line
	}
	if l.err.midLine.Load() || l.out.midLine.Swap(false) {
		line = "\n" + line
	}
	_ = l.err.write(line) // nowhere is left to report it
}

func escapeData(s string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(s)
}

// GiveUpOnStall makes the log give up on a reader that has stalled, so that a run which
// is cancelled or out of time can end.
func (l *Log) GiveUpOnStall() { l.end() }

// stallTime is how long a stream then still waits for its reader.
const stallTime = time.Second

var errStalled = errors.New("the log's reader has stalled")

type stream struct {
	dst     io.Writer
	ending  <-chan struct{}
	midLine atomic.Bool

	mu     sync.Mutex
	broken error
}

func (s *stream) write(piece string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken != nil || piece == "" {
		return s.broken
	}
	s.midLine.Store(!strings.HasSuffix(piece, "\n"))
	done := make(chan error, 1)
	go func() {
		_, err := io.WriteString(s.dst, piece)
		done <- err
	}()
	select {
	case s.broken = <-done:
	case <-s.ending:
		select {
		case s.broken = <-done:
		case <-time.After(stallTime):
			s.broken = errStalled
		}
	}
	return s.broken
}
