package plan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/trust"
)

// Task is the host's programs that a run needs, found and checked.
type Task struct {
	Agent     *Agent   // nil for a command or a step
	Providers []string // the policy's, and the agent's own
	Approver  []string // an absolute program and its arguments; none for the terminal
}

// Agent is a preset, as this machine has it.
type Agent struct {
	agents.Preset
	agents.Installation
}

// Task checks all that can be known to be wrong before anything is made.
func (p *Plan) Task() (t Task, err error) {
	if err := p.checkPaths(); err != nil {
		return t, err
	}
	if t.Approver, err = p.findApprover(); err != nil {
		return t, p.Policy.Blame("approver", err)
	} else if p.Mode == Replay {
		return t, nil
	} else if p.Policy.FailOn.Reproduced && !p.Policy.Prove {
		return t, p.Policy.Blame("fail-on", errors.New("no finding is reproduced unless its proof is run; set prove"))
	}
	switch hasCommand := len(p.Command) > 0 || p.Mode == Step; {
	case p.Policy.Action != "" && hasCommand:
		return t, p.Policy.Blame("action", errors.New("a command is given as well; keep one of them"))
	case p.Policy.Agent == "" && p.Policy.Action == "" && !hasCommand:
		return t, errors.New(`there is nothing to run; set agent or action, or give a command as in "fumehood run -- ./review.sh"`)
	case p.Policy.Agent == "":
		t.Providers = p.Policy.Providers
		return t, nil
	case hasCommand:
		return t, p.Policy.Blame("agent", errors.New("a command is given as well; keep one of them, and pass an agent's arguments with agent-arg"))
	}
	if t.Agent, err = p.findAgent(); err != nil {
		return t, err
	}
	t.Providers, err = p.Policy.ProvidersWith(t.Agent.Account())
	return t, err
}

func (p *Plan) findAgent() (*Agent, error) {
	preset, err := agents.Lookup(p.Policy.Agent)
	if err != nil {
		return nil, p.Policy.Blame("agent", err)
	}
	hasKey := func(provider string) bool { return model.HasAccount(p.Getenv, provider) }
	if preset, err = preset.Choose(agents.Clues{Named: p.Policy.Providers, HasKey: hasKey, Model: p.Policy.Model, Getenv: p.Getenv}); err != nil {
		return nil, p.Policy.Blame("agent", err)
	}
	installed, err := preset.Find(p.Boundary.SearchPath(os.Getenv("PATH")), append(p.Boundary.Roots(), p.Boundary.Dir)[0])
	if err != nil {
		return nil, err
	}
	for _, name := range installed.Read {
		if err := p.Policy.MayShow(name); err != nil {
			return nil, p.Policy.Blame("agent", err)
		}
	}
	return &Agent{preset, installed}, nil
}

// findApprover returns the approver's command, if the pull request could have
// written no part of it.
func (p *Plan) findApprover() ([]string, error) {
	b, words := p.Boundary, p.Policy.Approver
	if len(words) == 0 {
		return nil, nil
	}
	program, err := b.LookPath(words[0])
	if err != nil {
		return nil, fmt.Errorf("%w; name a program outside the checkout", err)
	}
	for _, word := range words[1:] {
		// Any word may be a script. The approver starts in "/", so a relative
		// one is meant for the checkout only if it exists there.
		if _, err := os.Lstat(word); b.Mentions(word) || b.Mentions("/"+word) || (err == nil && b.Locate(word).Untrusted()) {
			return nil, fmt.Errorf("%s is inside the checkout, where a pull request can change it; keep the approver elsewhere", word)
		}
	}
	return append([]string{program}, words[1:]...), nil
}

// checkPaths holds the settings that name a place on the host to the boundary
// and the ceiling. Those that name a file to read are held when it is read.
func (p *Plan) checkPaths() error {
	b := p.Boundary
	if err := p.Policy.MayShow(b.Dir); err != nil {
		return p.Policy.Blame("dir", err)
	}
	if err := RefuseRunnersOwn(b.Dir); err != nil {
		return p.Policy.Blame("dir", err)
	}
	if store := p.Policy.Store; store != "" {
		if err := b.Locate(store).CheckUncommitted(); err != nil {
			return p.Policy.Blame("store", err)
		}
	}
	for _, dir := range p.Policy.ExportPath {
		if err := b.Locate(dir).Check(); err != nil {
			return p.Policy.Blame("export-path", err)
		}
	}
	return nil
}

// RefuseRunnersOwn keeps the runner's credentials from going into the snapshot of a plain directory.
func RefuseRunnersOwn(dir string) error {
	for _, private := range actions.PrivatePaths() {
		if info, err := os.Lstat(private); err == nil && !info.IsDir() && trust.Within(trust.Real(private), trust.Real(dir)) {
			return fmt.Errorf("%s holds the runner's own %s; name a checkout", dir, filepath.Base(private))
		}
	}
	return nil
}

// Prompt returns what the operator asks of the agent, or "" for the usual.
func (p *Plan) Prompt(ctx context.Context) (string, error) {
	name := p.Policy.PromptFile
	if name == "" {
		return p.Policy.Prompt, nil
	}
	text, err := asText(p.ReadShown(ctx, name, maxTextFile))
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = errors.New("it is empty; write the prompt in it, or leave the setting out")
	}
	if err != nil {
		return "", p.Policy.Blame("prompt-file", fmt.Errorf("%s: %w", name, err))
	}
	return string(text), nil
}
