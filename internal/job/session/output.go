package session

import (
	"errors"
	"io"

	"github.com/fumehood/fumehood/redact"
)

// output is the command's way to the log.
type output struct {
	stdout, stderr io.Writer
	closers        []io.Closer
}

// openOutput is for a command that sees the checkout at workspace.
func (s *session) openOutput(workspace string) *output {
	o, log := new(output), s.rec.Log
	showOut, showErr := log.Out, log.Err
	var last []io.Closer
	if s.plan.IsStep() {
		stdout, stderr := log.StepStreams(workspace, func(text string) redact.Text { return s.rec.Scanned("a workflow command", text) })
		showOut, showErr, last = stdout.Show, stderr.Show, []io.Closer{stdout, stderr}
	}
	open := func(name string, show func(redact.Text) error) io.Writer {
		stream := s.rec.Stream(name, show)
		if s.task.Agent == nil { // a preset quotes the pull request, which must not censor its review
			stream = s.rec.HonourMasks(stream)
		}
		o.closers = append(o.closers, stream)
		return stream
	}
	o.stdout = open("stdout", showOut)
	// Only one pipe keeps the order. A preset's stdout is its transcript, and has to stay apart.
	if o.stderr = o.stdout; !log.IsOneFile() || s.task.Agent != nil {
		o.stderr = open("stderr", showErr)
	}
	o.closers = append(o.closers, last...)
	return o
}

func (o *output) Close() (err error) {
	for _, c := range o.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}
