// Package job is one run, from the policy to the comment:
//
//	plan.Plan -> subject.Subject -> session.Left -> draft -> outcome
//
// Each step takes what the earlier ones returned, and changes none of it. This
// process is the supervisor: it holds the credentials and never executes
// anything of the checkout's. Whatever goes wrong, a run ends in finish, which
// says so in the log, the summary, the outputs and on the pull request.
package job

import (
	"context"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/job/session"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
)

// Output is where a job speaks.
type Output struct {
	Log      *actions.Log
	Redactor *redact.Redactor
}

// Run reviews a checkout or runs a wrapped step, and returns the exit status.
func Run(ctx context.Context, out Output, request plan.Request) int {
	return supervise(ctx, out, request, run)
}

func run(ctx context.Context, rec *record.Record, p *plan.Plan, to *destination) (outcome, error) {
	task, err := p.Task()
	if err != nil {
		return outcome{}, err
	}
	if err := rec.Open(p.Policy, p.Boundary); err != nil {
		return outcome{}, err
	}
	pull, err := to.admit(ctx)
	if err = stopped(ctx, err); err != nil {
		return to.unapproved(ctx, err)
	}
	to.acknowledge(ctx)
	memory := to.recall(ctx)
	if end, err := to.skip(ctx, memory); err != nil {
		return end, err
	}
	survey := session.StartSurvey(rec, p, task)
	subject, err := subject.Take(ctx, rec, p, pull, memory)
	if err = stopped(ctx, err); err != nil {
		return outcome{}, err
	}
	left, err := session.Run(ctx, rec, p, task, survey, subject) // after this, nothing of the pull request's is alive
	if err = stopped(ctx, err); err != nil {
		return outcome{}, err
	}
	draft, err := checkOutbox(ctx, rec, p, task, subject, left, memory)
	if err = stopped(ctx, err); err != nil {
		return outcome{}, err
	}
	return deliver(ctx, to, draft, memory)
}

// Publish posts the review in an earlier run's result directory, and returns
// the exit status.
func Publish(ctx context.Context, out Output, request plan.Request, dir string) int {
	request.Mode = plan.Publish
	return supervise(ctx, out, request, func(ctx context.Context, rec *record.Record, p *plan.Plan, to *destination) (outcome, error) {
		saved := p.Boundary.Locate(dir)
		if err := saved.CheckUncommitted(); err != nil {
			return outcome{}, err
		}
		pull, err := to.admit(ctx)
		if err != nil {
			return to.unapproved(ctx, err)
		}
		draft, err := checkSaved(ctx, rec, p, pull, saved.String())
		if err = stopped(ctx, err); err != nil {
			return to.unapproved(ctx, err)
		}
		return deliver(ctx, to, draft, nil)
	})
}

// LearnSecrets tells out's Redactor of the secrets and rules that a run would
// know, for a command that only redacts. It returns the boundary that the
// command's own paths are to be held to.
func LearnSecrets(ctx context.Context, out Output, request plan.Request) (*trust.Boundary, error) {
	request.Mode = plan.Redact
	_, rec := record.New(ctx, out.Log, out.Redactor) // its context would end before the boundary is used
	defer rec.CleanUp()
	f := plan.NewForge(rec, request)
	defer f.Revoke(ctx)
	p, err := plan.Make(ctx, rec, f, request)
	if err != nil {
		return nil, err
	}
	return p.Boundary, nil
}

// steps is what follows the plan.
type steps func(context.Context, *record.Record, *plan.Plan, *destination) (outcome, error)

// supervise makes the plan, takes the steps, and finishes however they end.
func supervise(ctx context.Context, out Output, request plan.Request, steps steps) int {
	ctx, rec := record.New(ctx, out.Log, out.Redactor)
	go rec.Text("\n") // loads the rules meanwhile
	defer rec.WatchSignals(ctx)()

	f := plan.NewForge(rec, request)
	var to *destination
	var end outcome
	err := record.Try(func() error {
		p, err := plan.Make(ctx, rec, f, request)
		if err = stopped(ctx, err); err != nil {
			return err
		}
		to = &destination{rec: rec, forge: f, request: request, policy: p.Policy, source: p.Source}
		end, err = steps(ctx, rec, p, to)
		return err
	})
	if end.kind != audit.Published {
		err = stopped(ctx, err)
	}
	if ctx = context.WithoutCancel(ctx); to == nil {
		to = &destination{rec: rec, forge: f, request: request}
		if p, err := plan.Fallback(ctx, request); err == nil {
			to.policy = p
		}
	}
	if end = end.after(err); to.policy != nil {
		end = end.gated(to.policy.FailOn)
	}
	return finish(ctx, rec, to, end)
}

// stopped prefers the reason for which the run was aborted to what came of it.
func stopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
