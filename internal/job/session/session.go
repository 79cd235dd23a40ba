// Package session is a job's third step: the agent at work, in its sandbox,
// behind the broker. When it returns, nothing of the pull request's is alive.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/prove"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/review/coverage"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/runner"
)

// session is what the parts of this step are all made from.
type session struct {
	rec     *record.Record
	plan    *plan.Plan
	task    plan.Task
	subject *subject.Subject
	host    *host
	asking  chan struct{} // holds the one approval that is being asked for
	trouble trouble
	git     checkout.CleanGit // set before anything runs
	// toolEnv gives the variables of the host's tools. It is set before the first sandbox is built.
	toolEnv func(runner.Paths) []string
}

func newSession(rec *record.Record, p *plan.Plan, task plan.Task, survey Survey, subject *subject.Subject) (*session, error) {
	host, err := survey.wait()
	return &session{rec: rec, plan: p, task: task, subject: subject, host: host, asking: make(chan struct{}, 1)}, err
}

// Left is what a session leaves. Nothing in Outbox has been checked.
type Left struct {
	Outbox    outbox.Source
	Workspace *os.Root // as the command left it
	Isolation runner.Isolation
	// Protection is the tier as the report and the comment name it.
	Protection string
	Usage      broker.Usage
	Models     []string // that answered
	// Coverage is nil without a change or without a model.
	Coverage *coverage.Result
	// SetupFailure is why the set-up failed, if it did.
	SetupFailure string
	// Failure is how the run ends if the command failed or was cancelled.
	Failure error
	// NoAnswer is why an agent preset gave no review, if it gave none.
	NoAnswer error
	// Prover is nil unless the policy asks for proofs.
	Prover *prove.Prover
}

// Run runs the task on the subject.
func Run(ctx context.Context, rec *record.Record, p *plan.Plan, task plan.Task, survey Survey, subject *subject.Subject) (*Left, error) {
	s, err := newSession(rec, p, task, survey, subject)
	if err != nil {
		return nil, err
	}
	box, err := s.buildSandbox(ctx)
	if err != nil {
		return nil, err
	}
	typed, err := s.openTools(ctx, box)
	if err != nil {
		return nil, err
	}
	sent := coverage.New()
	b, err := s.openBroker(ctx, box, typed, sent)
	if err != nil {
		return nil, err
	}
	output := s.openOutput(box.Paths().Workspace)
	command, transcript, err := s.command(ctx, box, b, output.stdout, output.stderr)
	if err != nil {
		return nil, err
	}
	command.StdoutFirst = task.Agent == nil // so that no value overtakes its add-mask
	s.sayWithheld(command.Env)
	time.AfterFunc(p.Policy.Timeout, rec.Log.GiveUpOnStall) // a reader that stalls must not outlast the limit
	ended, err := rec.Run(ctx, box.Sandbox, command)
	if closeErr := errors.Join(s.closeBroker(b, typed), output.Close()); err == nil {
		err = closeErr
	}
	switch {
	case err != nil:
		return nil, err
	case len(ended.Violations) > 0:
		return nil, record.Blocked("%w", ended.Violations[0])
	case ended.Limit != "":
		return nil, s.trouble.explain(limitError(ended.Limit, box.model.Limits))
	}
	left := &Left{Isolation: box.Isolation(), Protection: box.protection(), Usage: b.Usage(), Models: b.Models(), Failure: s.trouble.explain(s.failure(ended, transcript))}
	if subject.Change != nil && len(left.Models) > 0 {
		if left.Coverage, err = s.measure(sent); err != nil {
			return nil, err
		}
	}
	left.Workspace, left.SetupFailure = box.model.Workspace.Root(), box.setupFailure
	if p.Policy.Prove {
		if left.Prover, err = s.newProver(box); err != nil {
			return nil, err
		}
	}
	left.Outbox = outbox.Source{Outbox: box.Outbox(), Drafts: drafts(b), Workspace: box.Paths().Workspace}
	left.Outbox.Submitted, left.Outbox.Answer, left.NoAnswer = answer(typed, transcript)
	left.NoAnswer = s.trouble.explain(left.NoAnswer)
	left.Outbox.Patch, err = s.patch(box.model.Workspace)
	return left, err
}

func limitError(limit runner.Limit, l runner.Limits) error {
	mib := func(bytes int64) string { return fmt.Sprintf("%.4g MiB", float64(bytes)/(1<<20)) }
	switch limit {
	case runner.LimitOutbox:
		return record.OverLimit("the outbox grew beyond %s; leave less in it", mib(outboxSize))
	case runner.LimitHostMemory:
		return record.OverLimit("the kernel killed a process of the command, since the container or the machine ran out of memory; give it more, or do less at once")
	}
	return record.OverLimit("the command was stopped at the limit %s; raise it if the work needs more", map[runner.Limit]string{
		runner.LimitTime: fmt.Sprint("timeout of ", l.Time), runner.LimitMemory: "max-memory of " + mib(l.Memory), runner.LimitDisk: "max-disk of " + mib(l.Disk),
		runner.LimitProcesses: fmt.Sprint("max-procs of ", l.Processes), runner.LimitOutput: "max-output of " + mib(l.Output),
	}[limit])
}

func (s *session) failure(ended runner.Result, transcript *agents.Transcript) error {
	switch cancelled := s.rec.Cancelled(ended.Status); {
	case cancelled != nil:
		return cancelled
	case ended.Signal != 0:
		return record.Failed(ended.Status, "the command was ended by signal %d (%[1]v)", ended.Signal)
	case ended.Status != 0 && transcript != nil:
		_, why := transcript.Review()
		return record.Failed(ended.Status, "the agent exited with status %d: %v", ended.Status, cmp.Or(why, errors.New("see its log")))
	case ended.Status != 0:
		return record.Failed(ended.Status, "the command exited with status %d", ended.Status)
	}
	return nil
}

// answer returns what the agent said in other ways than the outbox, or why it said nothing.
func answer(typed *tools.Server, transcript *agents.Transcript) (submitted *review.Answer, last string, whyNone error) {
	switch {
	case typed != nil && typed.Review() != nil:
		return typed.Review(), "", nil
	case transcript == nil:
		return nil, "", nil
	case typed != nil && !typed.Used():
		return nil, "", fmt.Errorf("%w: it called no tool, so it has not seen the code", agents.ErrNoReview)
	}
	last, whyNone = transcript.Review()
	return nil, last, whyNone
}
