//go:build linux

package job

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/redact"
)

// inProcess sets this process up as a step on a pull request of the fake GitHub.
func inProcess(t *testing.T) (*fakegithub.App, fakegithub.Step) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, map[string]string{"a": "1"}, map[string]string{"a": "2"})
	app, step := hub.InstallApp(fakegithub.Permissions{"contents": "read", "pull_requests": "write"}), hub.Step(pull.Event("pull_request"))
	for _, variable := range append(append(step.Env, app.Env()...), "GITHUB_WORKSPACE=") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	return app, step
}

func TestAPanicEndsARunAsAnyErrorDoes(t *testing.T) {
	app, step := inProcess(t)
	var log strings.Builder
	var token string
	cleaned := false
	status := supervise(t.Context(), Output{actions.NewLog(&log, &log, false), redact.New()}, plan.Request{Mode: plan.Publish},
		func(ctx context.Context, rec *record.Record, _ *plan.Plan, to *destination) (outcome, error) {
			rec.AtExit(func() error { cleaned = true; return nil })
			rec.AtExit(func() error { panic("while cleaning up") })
			if _, err := to.admit(ctx); err != nil {
				return outcome{}, err
			}
			token = app.Minted()[0].Token
			panic("with " + token)
		})
	if status != record.StatusCannotRun || !cleaned {
		t.Errorf("status %d, cleaned up: %v", status, cleaned)
	}
	for _, m := range app.Minted() {
		if !m.Revoked {
			t.Errorf("not revoked: %+v", m)
		}
	}
	testkit.Contains(t, log.String(), "a bug in Fumehood", "with [REDACTED", "while cleaning up")
	testkit.Lacks(t, log.String()+testkit.ReadFile(t, step.SummaryFile), token)
	testkit.Contains(t, testkit.ReadFile(t, step.OutputFile), "error")
}

func TestEachErrorHasItsOutcome(t *testing.T) {
	for _, c := range []struct {
		err    error
		kind   audit.Outcome
		status int
	}{
		{nil, audit.Reviewed, 0},
		{errors.New("any"), audit.Error, 125},
		{fmt.Errorf("wrapped: %w", record.Blocked("no")), audit.Blocked, 123},
		{errors.Join(errors.New("and"), record.Failed(7, "no")), audit.Failed, 7},
		{record.OverLimit("no"), audit.Limit, 124},
		{audit.ErrFull, audit.Limit, 124},
		{&forge.Skip{Reason: "no"}, audit.Skipped, 0},
	} {
		if got := (outcome{kind: audit.Reviewed}).after(c.err); got.kind != c.kind || got.status != c.status {
			t.Errorf("%v: %+v, want %s and %d", c.err, got, c.kind, c.status)
		}
	}
}
