// Package job is one run, from the policy to the comment.
//
// This process is the supervisor: it holds the credentials and never executes
// anything of the checkout's. Whatever goes wrong, a run ends in finish, which
// says so in the log, the summary, the outputs and on the pull request.
package job

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
)

// Request is what a command asks for.
type Request struct {
	Settings policy.Layer
	Command  []string  // empty for an agent preset or a Step
	Stdin    io.Reader // of Command
	Step     *Step

	// Secrets stand in for variables of the environment, and APIKey for the
	// provider's. The Action's inputs come this way.
	Secrets map[string]string
	APIKey  string

	Log      *actions.Log
	Redactor *redact.Redactor
}

// Run reviews a checkout, and returns the exit status.
func Run(ctx context.Context, request Request) int {
	j := newJob(request)
	return j.do(ctx,
		j.loadPolicy,
		j.learnSecrets,
		j.openResult,
		j.findPullRequest,
		j.takeSnapshot,
		j.buildSandbox,
		j.openBroker,
		j.runAgent, // after this, nothing of the pull request's is alive
		j.checkOutbox,
		j.publish,
	)
}

// Publish posts the review in an earlier run's result directory, and returns
// the exit status.
func Publish(ctx context.Context, request Request, dir string) int {
	j := newJob(request)
	j.savedIn = dir
	return j.do(ctx,
		j.loadPolicy,
		j.learnSecrets,
		j.findPullRequest,
		j.checkSaved,
		j.publish,
	)
}

// LearnSecrets tells the request's Redactor of the secrets and rules that a run
// would know, for a command that only redacts. It returns the boundary that the
// command's own paths are to be held to.
func LearnSecrets(ctx context.Context, request Request) (*trust.Boundary, error) {
	j := newJob(request)
	defer j.release(ctx)
	j.learnGivenSecrets()
	if err := j.previewPolicy(ctx, true); err != nil {
		return nil, err
	}
	_ = j.learnCheckoutSecrets(j.boundary.Dir) // only a guess at the checkout, so its faults are no error
	return j.boundary, j.learnSecrets(ctx)
}

// job is the state of a run. Each part is filled in by the step in its file.
type job struct {
	Request
	policy   *policy.Policy
	ceiling  policy.Layer
	boundary *trust.Boundary
	connection
	source
	subject
	result
	confinement
	parser  *inspect.Child
	review  *outbox.Review
	savedIn string // the result directory that is to be published

	abort     context.CancelCauseFunc
	cancelled cancellation
	cleanUps  []func() error
	asking    chan struct{} // holds the one approval that is being asked for
	screen    sync.RWMutex  // locked while a question is on the terminal
}

func newJob(request Request) *job {
	j := &job{Request: request, asking: make(chan struct{}, 1)}
	j.audit, j.report.Started = audit.NewLog(io.Discard, j.Redactor), time.Now()
	return j
}

// do takes the steps until one fails or the run is aborted.
func (j *job) do(ctx context.Context, steps ...func(context.Context) error) int {
	ctx, j.abort = context.WithCancelCause(ctx)
	defer j.abort(nil)
	defer j.watchSignals(ctx)()
	go j.text("\n") // loads the rules meanwhile

	var err error
	for _, step := range steps {
		if err = step(ctx); ctx.Err() != nil && j.report.Outcome != audit.Published {
			err = context.Cause(ctx)
		}
		if err != nil {
			break
		}
	}
	return j.finish(context.WithoutCancel(ctx), err)
}

// atExit has finish call cleanUp, the latest first.
func (j *job) atExit(cleanUp func() error) { j.cleanUps = append(j.cleanUps, cleanUp) }

func (j *job) text(s string) redact.Text { return j.Redactor.Sprintf("%s", s) }

func (j *job) say(level actions.Level, format string, args ...any) {
	j.Log.Say(level, j.Redactor.Sprintf(format, args...))
}
