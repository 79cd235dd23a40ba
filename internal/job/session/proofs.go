package session

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/prove"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/runner"
)

// Prover prepares all that a session would, and starts no agent. It also says
// why the set-up failed, if it did.
func Prover(ctx context.Context, rec *record.Record, p *plan.Plan, task plan.Task, survey Survey, subject *subject.Subject) (_ *prove.Prover, setupFailure string, err error) {
	s, err := newSession(rec, p, task, survey, subject)
	if err != nil {
		return nil, "", err
	}
	box, err := s.buildSandbox(ctx)
	if err != nil {
		return nil, "", err
	}
	prover, err := s.newProver(box)
	return prover, box.setupFailure, err
}

// scratchCopy returns where a reviewer with a shell may try its proofs, or "".
func (s *session) scratchCopy() string {
	if p := s.plan.Policy; !p.Prove || p.Tools != "" || s.plan.Mode != plan.Review || runner.Isolation(p.Isolation) == runner.Landlock {
		return ""
	}
	return runner.ScratchCopyPath
}

func (s *session) scratchEnvironment() []string {
	if dir := s.scratchCopy(); dir != "" {
		return []string{"FUMEHOOD_SCRATCH_COPY=" + dir}
	}
	return nil
}

// newProver's sandboxes get what a command would, whichever agent ran, but nothing
// of this one run: a replay must find the same.
func (s *session) newProver(box sandbox) (*prove.Prover, error) {
	plain := &session{rec: s.rec, plan: s.plan, task: s.task, subject: s.subject, host: s.host, toolEnv: s.toolEnv}
	plain.task.Agent = nil
	env, err := plain.environment(runner.Paths{Workspace: box.Paths().Workspace}, s.git.Env)
	if err != nil {
		return nil, err
	}
	env = slices.DeleteFunc(env, func(variable string) bool {
		return strings.HasPrefix(variable, "FUMEHOOD_") || strings.HasPrefix(variable, "GITHUB_")
	})
	if err := s.refuseSecrets(runner.Command{Env: env}); err != nil {
		return nil, err
	}
	model := box.model
	model.Workspace, model.ReadOnly = nil, false // the child needs no file
	parser := inspect.NewChild(model)
	s.rec.AtExit(parser.Close)
	view := box.fresh
	view.Isolation = box.Isolation()
	return &prove.Prover{
		View:    view,
		Sandbox: model, Parser: parser,
		Command: func(script string) runner.Command { return runner.Command{Args: Bash("-c", script), Env: env} },
		Watch: func(name string, redacted io.Writer) (func(runner.Event) error, io.WriteCloser) {
			return s.sandboxEvents(name), s.rec.Stream(name, func(text redact.Text) error {
				_, err := io.WriteString(redacted, text.String())
				return err
			})
		},
	}, nil
}
