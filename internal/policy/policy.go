// Package policy turns flags, Action inputs, a policy file and the machine's
// ceiling into one validated value.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/scopes"
)

// The values of the settings that offer a choice.
const (
	OutsidersLabel = "label"
	OutsidersAll   = "all"

	WorkspaceReadOnly = "read-only"
	WorkspaceOverlay  = "overlay"

	OnAlertWarn  = "warn"
	OnAlertBlock = "block"

	OnFailureWithhold = "withhold"
	OnFailurePublish  = "publish"

	SkipDraft     = "draft"
	SkipUnchanged = "unchanged"

	PublishReview  = "review"
	PublishComment = "comment"
	PublishNone    = "none"
)

// VMEmulated is the value of vm-accel that does without KVM.
const VMEmulated = "tcg"

// Policy is every setting of one run. Host paths are absolute. A limit of zero
// was not set and has no fixed default.
type Policy struct {
	Dir, File  string
	Forge      string
	PR         int
	Outsiders  string
	Store, Out string

	Agent, Model                     string
	Prompt, PromptFile, Instructions string
	AgentArgs                        []string
	Tools                            string

	Action string // OWNER/REPO[/PATH]@REF, or a directory
	With   []Variable

	Base               string
	Paths, IgnorePaths []string

	Isolation, Workspace             string
	VMKernel, VMAccel                string
	Include, Writable, Scratch, Read []string
	Env                              []Variable
	EnvGlobs                         []string // the items of env that hold a *
	Carry                            bool     // the overlay lasts for the job
	AllowListen                      bool
	UnsafeWithoutLandlock            bool

	Setup              string
	SetupHosts, Caches []string
	SetupCredentials   []Variable // the value is the registry's URL

	SecretEnv, Rules  []string
	OnSecret, OnAlert string

	Providers               []string
	Credentials             []Variable // the value is the API's URL
	AllowHosts, UnsafeHosts []string
	Scopes                  scopes.Set

	AllowExec, DenyExec, AskExec [][]string // each a program and globs
	Approver                     []string   // a program and arguments

	Timeout                          time.Duration
	MaxMemory, MaxDisk, MaxOutput    int64
	MaxProcs, MaxRequests, MaxTokens int64

	Publish, CommentKey string
	Check               string
	Skip                []string
	FailOn              review.Gate
	OnFailure           string
	Prove               bool
	AllowLinks          []string

	ExportEnv, ExportPath, Keep []string

	asked, ceiling Layer
}

// Variable is an item of the form NAME or NAME=VALUE.
type Variable struct {
	Name, Value string
	HasValue    bool
}

// Resolve makes the policy of a run. What was given (flags, inputs or
// variables) overrides the policy file, and neither may exceed the ceiling.
// Any of the three may be the zero Layer.
func Resolve(given, file, ceiling Layer) (*Policy, error) {
	p, err := Preview(given, file, ceiling)
	if err != nil {
		return nil, err
	}
	return p, p.checkCombinations()
}

// Preview is Resolve without the checks of one setting against another. It
// serves to find the policy file, which may supply the missing half of a pair.
func Preview(given, file, ceiling Layer) (*Policy, error) {
	p := &Policy{asked: file.overriddenBy(given), ceiling: ceiling}
	for _, i := range implied {
		if _, ok := p.ceiling[i.name]; !ok && ceiling.has(i.by) {
			p.ceiling = p.ceiling.overriddenBy(Layer{i.name: {items: i.items, where: ceiling[i.by].where}})
		}
	}
	for _, s := range Settings() {
		if err := p.apply(s); err != nil {
			return nil, err
		}
	}
	p.defaultToOverlay()
	return p, nil
}

func (p *Policy) apply(s Setting) error {
	asked, wasAsked := p.asked[s.Name]
	limit, isLimited := p.ceiling[s.Name]
	for _, v := range []value{asked, limit} {
		for _, item := range v.items {
			if err := s.assign(new(Policy), item); err != nil {
				return fmt.Errorf("%s: %w", v.describe(s.Name), err)
			}
		}
	}
	items := p.anchor(s, asked)
	if !wasAsked {
		items = s.initial
	}
	if isLimited {
		var err error
		if items, err = s.bound(p.anchor(s, limit), items, wasAsked); err != nil {
			return fmt.Errorf("%s: %w", asked.describe(s.Name), p.exceeds(s.Name, err))
		}
	}
	for _, item := range items {
		if err := s.assign(p, item); err != nil {
			return err
		}
	}
	if s.Name == "dir" {
		var err error
		p.Dir, err = filepath.Abs(p.Dir)
		return err
	}
	return nil
}

// anchor makes the items of a path setting absolute.
func (p *Policy) anchor(s Setting, v value) []string {
	if !s.Path && (s.isPath == nil || !slices.ContainsFunc(v.items, s.isPath)) {
		return v.items
	}
	base := v.base
	if base == "" && s.Name != "dir" {
		base = p.Dir
	}
	paths := slices.Clone(v.items)
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		paths[i] = filepath.Clean(path)
	}
	return paths
}

func (p *Policy) exceeds(name string, cause error) error {
	return fmt.Errorf("%w under this machine's ceiling (%s); ask for less, or have the runner's owner raise it", cause, p.ceiling[name].where)
}

// Asked reports whether a flag, input or policy file set the named setting.
func (p *Policy) Asked(name string) bool { return p.asked.has(name) }

// Allows reports whether the ceiling would let the named setting have this value.
func (p *Policy) Allows(name, item string) bool {
	_, err := Preview(Layer{name: {items: []string{item}}}, nil, p.ceiling)
	return err == nil
}

// Blame returns err as a fault of the named setting, saying where that was set.
func (p *Policy) Blame(name string, err error) error {
	v, ok := p.asked[name]
	if !ok {
		v = p.ceiling[name]
	}
	return fmt.Errorf("%s: %w", v.describe(name), err)
}

// ProvidersWith returns the providers and the one that an agent preset talks
// to, if the ceiling allows it.
func (p *Policy) ProvidersWith(name string) ([]string, error) {
	if limit, ok := p.ceiling["provider"]; ok {
		if _, err := within(sameWord)(limit.items, []string{name}, true); err != nil {
			return nil, p.Blame("agent", p.exceeds("provider", fmt.Errorf("provider %w", err)))
		}
	}
	if slices.Contains(p.Providers, name) {
		return p.Providers, nil
	}
	return append(slices.Clip(p.Providers), name), nil
}

func (p *Policy) checkCombinations() error {
	overlay := p.Workspace == WorkspaceOverlay
	faults := []struct {
		found        bool
		name, remedy string
	}{
		{p.Prompt != "" && p.PromptFile != "", "prompt", "prompt-file is set as well; keep one of them"},
		{p.Agent == "" && p.Model != "", "model", "this is for an agent preset; set agent, or name the model to your own command"},
		{p.Agent == "" && len(p.AgentArgs) > 0, "agent-arg", "this is for an agent preset; set agent"},
		{!overlay && len(p.Writable) > 0, "writable", "files can change only in an overlay; set workspace to overlay"},
		{!overlay && len(p.Keep) > 0, "keep", "files can be made only in an overlay; set workspace to overlay or job"},
		{p.Asked("allow-exec") && len(p.AllowExec) == 0, "allow-exec", "an empty list would let nothing start; name the programs, or leave the setting out"},
	}
	for _, f := range faults {
		if f.found {
			return p.Blame(f.name, errors.New(f.remedy))
		}
	}
	if err := p.checkCredentials(); err != nil {
		return err
	}
	if err := cmp.Or(p.checkSetup(), p.checkAction()); err != nil {
		return err
	}
	return p.checkApprovals()
}

// checkApprovals keeps a run from approving its own way past the ceiling: ask
// beats allow, and whoever picks the approver picks the answer.
func (p *Policy) checkApprovals() error {
	if limit, ok := p.ceiling["allow-exec"]; ok {
		permitted := slices.Concat(limit.items, p.ceiling["ask-exec"].items)
		if _, err := within(coversExec)(permitted, p.asked["ask-exec"].items, true); err != nil {
			return p.Blame("ask-exec", p.exceeds("allow-exec", err))
		}
	}
	// It also runs on the host, where no bound on programs, paths or hosts holds it.
	for _, name := range []string{"ask-exec", "allow-exec", "read", "allow-host"} {
		if p.Asked("approver") && p.ceiling.has(name) && !p.ceiling.has("approver") {
			return p.Blame("approver", p.exceeds(name, errors.New("choosing the approver is not allowed")))
		}
	}
	return nil
}
