package session

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/textfile"
)

// approvalTimeout is how long silence lasts before it denies.
const approvalTimeout = 5 * time.Minute

// question is a request for approval, and the JSON that an approver gets.
type question struct {
	Version int      `json:"version"`
	Kind    string   `json:"kind"` // "exec" or "tool"
	Tool    string   `json:"tool,omitempty"`
	File    string   `json:"file,omitempty"`
	Script  string   `json:"script,omitempty"`
	Args    []string `json:"args"`
	Dir     string   `json:"dir,omitempty"`
	Rule    string   `json:"rule,omitempty"`
}

// approve asks the approver, or else the person at the terminal, one question
// at a time. Anything but a yes denies.
func (s *session) approve(ctx context.Context, q question) bool {
	ctx, cancel := context.WithTimeout(ctx, approvalTimeout)
	defer cancel()
	by, ask := "the terminal", s.askTerminal
	if len(s.task.Approver) > 0 {
		by, ask = "the approver", s.askApprover
	}
	var err error
	select {
	case s.asking <- struct{}{}:
		err = ask(ctx, s.redacted(q))
		<-s.asking
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		err = errors.New("no answer in time")
	}
	e := audit.Event{Kind: audit.Approval, Subject: q.Tool + q.File, Args: q.Args, Source: by, Decision: "approved"}
	if err != nil {
		e.Decision, e.Reason = audit.Refused, err.Error()
	}
	return s.rec.AddOrStop(e) == nil && err == nil
}

func (s *session) redacted(q question) question {
	q.Version, q.Args = audit.Version, slices.Clone(q.Args)
	for _, field := range []*string{&q.File, &q.Script, &q.Dir} {
		*field = s.rec.Text(*field).String()
	}
	for i, arg := range q.Args {
		q.Args[i] = s.rec.Text(arg).String()
	}
	return q
}

func (s *session) askApprover(ctx context.Context, q question) error {
	request, err := json.Marshal(q)
	if err != nil {
		return err
	}
	output := s.rec.Redactor.NewTextWriter(s.rec.Log.Err)
	cmd := exec.CommandContext(ctx, s.task.Approver[0], s.task.Approver[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = "/", bytes.NewReader(append(request, '\n')), output, output
	cmd.Env, cmd.WaitDelay = s.plan.Boundary.Environ(), time.Second
	return errors.Join(cmd.Run(), output.Close())
}

func (s *session) askTerminal(ctx context.Context, q question) error {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return errors.New("there is no terminal to ask; set approver")
	}
	defer tty.Close()
	// The agent's output waits meanwhile, so that it cannot paint over the question.
	s.rec.Terminal.Lock()
	defer s.rec.Terminal.Unlock()
	defer context.AfterFunc(ctx, func() { _ = tty.SetDeadline(time.Now()) })()
	what := textfile.Words(slices.DeleteFunc([]string{q.Tool, q.File, q.Script}, func(s string) bool { return s == "" }))
	// The escape sequence undoes any colour that would hide what follows.
	fmt.Fprintf(tty, "\x1b[0m\nfumehood: the agent wants to run %s\n  arguments: %s\n  directory: %s\nAllow it? [y/N] ",
		what, textfile.Words(q.Args), textfile.Words([]string{cmp.Or(q.Dir, ".")}))
	answer, _ := bufio.NewReader(tty).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("the answer was not yes")
	}
	return nil
}
