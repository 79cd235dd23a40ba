package agents

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxEvent bounds one line of an agent's output, and so its answer.
const maxEvent = 16 << 20

// Transcript reads an agent's standard output, a JSON event on each line. It
// logs the agent's progress and keeps its answer.
type Transcript struct {
	preset Preset
	log    io.Writer
	logErr error

	line     []byte
	overlong bool

	answer  strings.Builder
	failure string
	done    bool
}

// Transcript returns the writer for the agent's standard output. What it
// writes to log is the agent's text, as untrusted as the rest.
func (p Preset) Transcript(log io.Writer) *Transcript { return &Transcript{preset: p, log: log} }

func (t *Transcript) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if t.overlong = t.overlong || len(t.line)+len(piece) > maxEvent; !t.overlong {
			t.line = append(t.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	return len(p), t.logErr
}

func (t *Transcript) endLine() {
	switch line := bytes.TrimSpace(t.line); {
	case t.overlong:
		t.answer.Reset() // an earlier remark must not pass for the answer
		t.note(fmt.Sprintf("skipped an event of more than %d MiB", maxEvent>>20))
	case len(line) > 0 && t.preset.readEvent(t, line) != nil:
		t.note(string(line))
	}
	t.line, t.overlong = t.line[:0], false
}

// note logs text whole: cutting it here could cut a secret before it is masked.
func (t *Transcript) note(text string) {
	if t.logErr == nil {
		_, t.logErr = fmt.Fprintf(t.log, "%s: %s\n", t.preset.Name, text)
	}
}

func (t *Transcript) called(tool, input string) {
	t.answer.Reset() // what it said so far led up to this call
	t.note(tool + " " + input)
}

// began starts a message, for an agent that never says that one was its last.
func (t *Transcript) began() {
	t.answer.Reset()
	t.done = false
}

func (t *Transcript) said(text string) {
	t.answer.Reset()
	t.continued(text)
}

func (t *Transcript) continued(text string) {
	if t.answer.Len() <= maxEvent {
		t.answer.WriteString(text)
	}
}

func (t *Transcript) finished() { t.done, t.failure = true, "" }

func (t *Transcript) failed(reason string) {
	t.done, t.failure = false, reason
	t.note(reason)
}

// ErrNoReview reports that an agent ended without reviewing.
var ErrNoReview = errors.New("the agent produced no review")

// Review returns the agent's last message, once it has exited, or an error
// that wraps ErrNoReview. The error may quote the agent.
func (t *Transcript) Review() (string, error) {
	t.endLine()
	answer := strings.TrimSpace(t.answer.String())
	reason, gaveUp := cutNoReview(answer)
	switch {
	case t.failure != "":
		reason = "it failed: " + t.failure
	case !t.done:
		reason = "it stopped before its answer"
	case answer == "":
		reason = "its answer is empty"
	case len(answer) > maxEvent:
		reason = fmt.Sprintf("its answer is longer than %d MiB", maxEvent>>20)
	case gaveUp:
		reason = "it gave up: " + reason
	default:
		return answer, nil
	}
	return "", fmt.Errorf("%w: %s", ErrNoReview, reason)
}

// noReviewMark is how the prompt asks an agent to give up.
const noReviewMark = "NO REVIEW:"

// cutNoReview recognises the answer of an agent that gave up, also in bold or as a heading.
func cutNoReview(answer string) (reason string, ok bool) {
	reason, ok = strings.CutPrefix(strings.TrimLeft(answer, "#*_`\" "), noReviewMark)
	return strings.TrimLeft(reason, "*_`\" \n"), ok
}
