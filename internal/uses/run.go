package uses

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/uses/expr"
)

// Command is the argument with which this program runs the [Call] on its stdin.
const Command = "__uses"

// Call is an Action with its inputs, which may hold expressions.
type Call struct {
	Action *Action
	With   map[string]string
}

// Init must be called at the start of main. In a process that was started with
// [Command], it runs the Action and exits.
func Init() {
	if len(os.Args) != 2 || os.Args[1] != Command {
		return
	}
	var call Call
	err := json.NewDecoder(os.Stdin).Decode(&call)
	if err == nil {
		err = call.run(os.Environ())
	}
	os.Exit(statusOf(report(err)))
}

// job is what all the Actions of one call share.
type job struct {
	env       map[string]string // the sandbox's, and what steps have added
	event     expr.Object
	token     string
	posts     []func(expr.Status) error
	cancelled atomic.Bool
}

func (c Call) run(environ []string) (err error) {
	j := &job{env: map[string]string{
		"RUNNER_OS": "Linux", "RUNNER_ARCH": strings.ToUpper(strings.Replace(runtime.GOARCH, "amd64", "x64", 1)),
		"RUNNER_TOOL_CACHE": filepath.Join(os.TempDir(), "tool-cache"),
	}}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		j.env[name] = value
	}
	j.token = j.env["GITHUB_TOKEN"]
	if j.event, err = readEvent(j.env["GITHUB_EVENT_PATH"]); err != nil {
		return fmt.Errorf("reading the event: %w", err)
	}
	// The signal reaches the running program too. This process stays, for the post scripts.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		<-signals
		j.cancelled.Store(true)
	}()

	outputs, err := (&frame{job: j, status: expr.Success}).use(c.Action, texts(c.With))
	err = report(err)
	for _, post := range slices.Backward(j.posts) {
		err = cmp.Or(err, report(post(outcomeOf(err))))
	}
	return cmp.Or(err, j.passOn(actions.OutputFile, actions.Format(outputs)))
}

// use runs an Action for its caller f, and returns its outputs.
func (f *frame) use(a *Action, with map[string]text) (map[string]string, error) {
	given, err := f.expand(with)
	if err != nil {
		return nil, err
	}
	own := f.with(map[string]string{"GITHUB_ACTION_PATH": a.Dir, "GITHUB_ACTION_REPOSITORY": a.Repository, "GITHUB_ACTION_REF": a.Ref})
	own.inputs, own.steps, own.status = nil, expr.Object{}, expr.Success
	if own.inputs, err = own.expand(a.Defaults); err != nil {
		return nil, err
	}
	for name, value := range given {
		own.inputs[strings.ToLower(name)] = value
	}
	if a.Node != "" {
		return own.javaScript(a)
	}
	var failure error
	for _, step := range a.Steps {
		if failure = cmp.Or(failure, own.step(step)); failure != nil {
			own.status = expr.Failure
		}
	}
	outputs, err := own.expand(a.Outputs)
	return outputs, cmp.Or(failure, err)
}

func (f *frame) javaScript(a *Action) (map[string]string, error) {
	env, outputs := map[string]string{}, map[string]string{}
	for name, value := range f.inputs {
		env["INPUT_"+strings.ToUpper(strings.ReplaceAll(name, " ", "_"))] = value
	}
	run := func(script, condition text) error {
		if holds, err := f.holds(condition); script == "" || !holds {
			return err
		}
		said, err := f.with(env).execute([]string{a.Node, filepath.Join(a.Dir, string(script))}, "")
		for name, value := range said[stateFile] {
			env["STATE_"+name] = value
		}
		for name, value := range said[actions.OutputFile] {
			outputs[name] = value
		}
		return err
	}
	f.posts = append(f.posts, func(status expr.Status) error {
		f.status = status
		return run(a.Post, a.PostIf)
	})
	if err := run(a.Pre, a.PreIf); err != nil {
		return outputs, err
	}
	return outputs, run(a.Main, "always()")
}

// step runs a composite Action's step, unless its condition says otherwise, and
// returns its failure if that counts.
func (f *frame) step(s Step) error {
	var outputs map[string]string
	env, envErr := f.expand(s.Env) // which matters only if the step runs
	holds, err := f.with(env).holds(s.If)
	switch {
	case !holds:
	case envErr != nil:
		err = envErr
	case s.Action != nil:
		outputs, err = f.with(env).use(s.Action, s.With)
	case s.Run != "":
		outputs, err = f.with(env).script(s)
	}
	outcome := outcomeOf(report(err))
	if tolerance, _ := f.expand(map[string]text{"": s.ContinueOnError}); strings.EqualFold(tolerance[""], "true") {
		err = nil
	}
	conclusion := outcomeOf(err)
	if !holds && outcome == expr.Success {
		outcome, conclusion = expr.Skipped, expr.Skipped
	}
	if s.ID != "" {
		f.steps[string(s.ID)] = expr.Object{"outputs": object(outputs), "outcome": string(outcome), "conclusion": string(conclusion)}
	}
	if err != nil {
		return reported{err}
	}
	return nil
}

func outcomeOf(err error) expr.Status {
	if err != nil {
		return expr.Failure
	}
	return expr.Success
}

// reported is a failure that the log has been told of.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

// report tells the log of a failure, unless that is a program's, which speaks for itself.
func report(err error) error {
	_, told := errors.AsType[reported](err)
	if _, exited := errors.AsType[*exec.ExitError](err); err == nil || told || exited {
		return err
	}
	fmt.Fprintln(os.Stderr, "fumehood: in the Action:", err)
	return reported{err}
}

// statusOf gives the status that a shell would.
func statusOf(err error) int {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, exec.ErrNotFound):
		return 127
	case !exited:
		return 1
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
