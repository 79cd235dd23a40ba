package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/broker/route/tunnel"
	"github.com/fumehood/fumehood/internal/doctor"
	"github.com/fumehood/fumehood/internal/hosts"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/runner"
)

const (
	// setupSource marks the set-up's events in the audit trail.
	setupSource = "setup"
	// setupLog is the file of the context that holds the end of its output.
	setupLog    = "setup.log"
	maxSetupLog = 16 << 10
)

// setUp runs the set-up, if there is one, in a sandbox like model over a workspace
// like view. It returns what that made, if anything is to be had, and why it failed.
// A failure is the pull request's, and the review goes on; an error ends the run.
func (s *session) setUp(ctx context.Context, view runner.WorkspaceConfig, model runner.Config) (made *runner.Layer, failure string, err error) {
	if s.plan.Policy.Setup == "" {
		return nil, "", nil
	}
	view.OnDisk, view.Unguarded, view.Keep = true, true, ""
	workspace, err := runner.OpenWorkspace(ctx, view)
	if err != nil {
		return nil, "", doctor.Explain(ctx, s.plan.Policy, err)
	}
	model.Workspace, model.Context, model.Scratch, model.Listen, model.OnEvent = workspace, "", nil, true, s.sandboxEvents(setupSource)
	// Installers of hooks fail on a read-only .git, and what they write there is dropped.
	model.Mounts = slices.DeleteFunc(slices.Clone(model.Mounts), func(m runner.Mount) bool { return isInGit(m.Source, view.Tree) })
	ended, err := s.runSetup(ctx, model)
	if err == nil {
		err = s.rec.Cancelled(0)
	}
	if failure = setupFailure(ended); err != nil || ended.Limit == runner.LimitDisk {
		err = errors.Join(err, workspace.Close())
	} else if made, err = workspace.Freeze(s.leavesOut(view.Path)); err == nil {
		s.rec.AtExit(made.Close)
		s.noteDropped(made)
	} else { // as when it nests directories too deep
		s.rec.Say(actions.Warning, "%v", err)
		failure, err = "its files could not be handed on", nil
	}
	if failure != "" && err == nil {
		s.rec.Report.SetupFailure = s.rec.Text(failure)
		s.rec.Note(actions.Warning, "the set-up failed: %s", failure)
	}
	return made, failure, err
}

// runSetup returns when every process of the set-up is dead, and its hosts are closed.
func (s *session) runSetup(ctx context.Context, config runner.Config) (ended runner.Result, err error) {
	reach, err := s.setupsReach()
	if err != nil {
		return ended, err
	}
	serveDirect := s.reachDirectly(&config, reach, setupSource)
	box, err := runner.New(ctx, config)
	if err != nil {
		return ended, doctor.Explain(ctx, s.plan.Policy, err)
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	b, err := s.openSetupBroker(box, reach)
	if err != nil {
		return ended, err
	}
	serveDirect(box, b)
	var end tail
	show := func(text redact.Text) error { end.add(text.String()); return s.rec.Log.Err(text) } // stdout is the command's
	stdout, stderr := s.rec.Stream(setupSource, show), s.rec.Stream(setupSource, show)
	command := runner.Command{Args: Bash("-c", s.plan.Policy.Setup), Dir: s.subject.Checkout.Subdir, Stdout: stdout, Stderr: stderr}
	if command.Env, err = s.environment(box.Paths(), s.git.Env, b.Env(box.Listener().Addr().String())); err != nil {
		return ended, err
	}
	command.Env = slices.DeleteFunc(command.Env, func(v string) bool { return broker.HasAnyPrefix(v, "FUMEHOOD_CONTEXT=", "GITHUB_EVENT_PATH=") })
	if err := s.refuseSecrets(command); err != nil {
		return ended, err
	}
	defer time.AfterFunc(s.plan.Policy.Timeout, s.rec.Log.GiveUpOnStall).Stop()
	ended, err = s.rec.Run(ctx, box, command)
	if closeErr := errors.Join(b.Close(), stdout.Close(), stderr.Close()); err == nil {
		err = closeErr
	}
	for _, host := range b.RefusedHosts() {
		s.rec.Report.RefusedHosts = append(s.rec.Report.RefusedHosts, s.rec.Text(host))
	}
	if err != nil {
		return ended, err
	}
	file := filepath.Join(s.subject.ContextDir, setupLog)
	return ended, errors.Join(os.WriteFile(file, []byte(end.text), 0o644), os.Chmod(file, 0o644))
}

func (s *session) setupsReach() (reach tunnel.Config, err error) {
	p := s.plan.Policy
	named := slices.DeleteFunc(slices.Clone(p.SetupHosts), func(host string) bool { return host == policy.EveryPublicHost })
	reach = tunnel.Config{NoPassword: true, Public: len(named) < len(p.SetupHosts), Setting: "setup-host"}
	if reach.Allow, err = hosts.ParseList(named...); err != nil {
		return reach, p.Blame("setup-host", err)
	}
	return reach, nil
}

func (s *session) openSetupBroker(box *runner.Sandbox, reach tunnel.Config) (*broker.Broker, error) {
	var registries []keyed.Credential
	for _, c := range s.plan.Policy.SetupCredentials {
		registries = append(registries, keyed.Credential{Name: c.Name, URL: c.Value})
	}
	b := broker.New(broker.Config{Redactor: s.rec.Redactor, Transport: s.plan.Forge.Transport, Stop: s.rec.Abort, OnEvent: func(e broker.Event) error {
		e.Service = setupSource + " " + e.Service
		return s.brokerEvent(e)
	}})
	s.rec.AtExit(b.Close)
	if err := route.OpenForSetup(b, reach, registries, s.plan.Getenv); err != nil {
		return nil, err
	}
	b.Serve(box.Listener())
	return b, nil
}

// setupFailure is in our own words, with nothing of the pull request's.
func setupFailure(ended runner.Result) string {
	switch {
	case ended.Limit != "":
		return fmt.Sprintf("it was stopped at the limit on %s", ended.Limit)
	case ended.Status != 0:
		return fmt.Sprintf("it exited with status %d", ended.Status)
	}
	return ""
}

func (s *session) noteDropped(made *runner.Layer) {
	if tracked := slices.DeleteFunc(slices.Clone(made.Changed), func(name string) bool { return isInGit(name, "") }); len(tracked) > 0 {
		s.rec.Note(actions.Info, "the set-up's changes to tracked files were dropped: %s", firstFew(tracked))
	}
	var names []string
	for _, f := range made.LeftOut {
		if f.InHome {
			f.Path = "$HOME/" + f.Path
		}
		names = append(names, f.Path+map[fs.FileMode]string{fs.ModeDir: "/"}[f.Type])
	}
	if len(names) > 0 {
		s.rec.Note(actions.Info, "left out of what the set-up made, since it could configure the agent, git or a shell: %s", firstFew(names))
	}
}

// isInGit reports whether name is, or lies in, a .git beneath top.
func isInGit(name, top string) bool {
	rest, ok := strings.CutPrefix(name, top)
	return ok && strings.Contains("/"+rest+"/", "/.git/")
}

func firstFew(names []string) string {
	const few = 20
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", textfile.Words(names[:few]), len(names)-few)
	}
	return textfile.Words(names)
}

// tail keeps the end of what several streams say.
type tail struct {
	mu   sync.Mutex
	text string
}

func (t *tail) add(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text += text
	t.text = strings.ToValidUTF8(t.text[max(0, len(t.text)-maxSetupLog):], "")
}
