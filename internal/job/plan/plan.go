// Package plan is a job's first step. It settles, from what the pull request
// cannot choose, which policy holds, which secrets there are and what is to run.
package plan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/headstart"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

// Mode is the kind of job.
type Mode int

// The modes.
const (
	Review  Mode = iota // run an agent preset, or Request.Command
	Step                // run Request.Script, a workflow's step, on the workspace as it is
	Publish             // post an earlier run's review
	Redact              // only learn the secrets
	Replay              // run an earlier run's proofs
)

// Request is what a command asks for.
type Request struct {
	Mode     Mode
	Settings policy.Layer
	Command  []string
	Script   []byte
	Stdin    io.Reader // of Command or Script

	// Given stand in for secret variables of the environment, and APIKey for
	// the provider's. The Action's inputs come this way.
	Given  map[string]string
	APIKey string
}

// Getenv reads a variable of the supervisor's, or what was given in its place.
func (r Request) Getenv(name string) string { return cmp.Or(r.Given[name], os.Getenv(name)) }

// IsReview reports whether the job is about the pull request. A wrapped step is
// only if it says so.
func (r Request) IsReview(p *policy.Policy) bool {
	return r.Mode != Step || p.Asked("pr") || p.Asked("publish")
}

// Plan is what every later step goes by. None of them changes it.
type Plan struct {
	Request
	*Source
	Policy  *policy.Policy
	Secrets *Secrets
	// KeyInputs gives, for each input of a wrapped Action that is a key, the variable of its placeholder.
	KeyInputs map[string]string
	Spare     *runner.Spare // a sandbox's processes, started while the rest was settled; nil if nothing is to run
}

// Make applies the flags, the policy file and the ceiling, and tells the
// record's redactor of every secret.
func Make(ctx context.Context, rec *record.Record, forge *Forge, request Request) (*Plan, error) {
	learnGiven(rec, request)
	// The settings that were given say where the checkout and the policy file are.
	given, err := policy.Preview(request.Settings, nil, nil)
	if err != nil {
		return nil, err
	}
	source, err := openSource(ctx, rec, forge, given, request.Mode)
	if err != nil {
		return nil, err
	}
	ceiling, _, err := policy.LoadCeiling(source.Boundary)
	if err != nil {
		return nil, err
	}
	if given, err = policy.Preview(request.Settings, nil, ceiling); err != nil {
		return nil, err
	}
	p := &Plan{Request: request}
	if request.Mode == Review || request.Mode == Step {
		p.Spare = headstart.Spare(runner.Isolation(given.Isolation))
		rec.AtExit(p.Spare.Close)
	}
	if p.Policy, p.Source = given, source; request.Mode != Redact { // which has no policy file, and no use for most settings
		if p.Policy, p.Source, err = withPolicyFile(ctx, request, given, ceiling, source); err != nil {
			return nil, err
		}
	}
	if p.Policy.OnAlert == policy.OnAlertBlock {
		rec.BlockOnAlert()
	}
	if err := p.adoptKeys(rec); err != nil {
		return nil, err
	}
	p.Secrets, err = learnSecrets(ctx, rec, p.Request, p.Policy, p.Source)
	return p, err
}

// withPolicyFile returns the whole policy, and the source that it names.
func withPolicyFile(ctx context.Context, request Request, given *policy.Policy, ceiling policy.Layer, source *Source) (*policy.Policy, *Source, error) {
	var file policy.Layer
	if given.File != "" {
		data, err := source.ReadTrusted(ctx, given.File, policy.MaxFileSize)
		if err == nil {
			file, err = policy.ParseFile(given.File, data)
		}
		if err != nil {
			return nil, nil, given.Blame("policy", err)
		}
	}
	whole, err := policy.Resolve(request.Settings, file, ceiling)
	if err == nil {
		err = source.Forge.choose(whole)
	}
	if err != nil || (whole.Dir == given.Dir && whole.PR == given.PR) {
		return whole, source, err
	}
	if !source.Boundary.Locate(given.File).Untrusted() {
		source, err = openSource(ctx, source.rec, source.Forge, whole, request.Mode)
	}
	if err == nil && source.Boundary.Locate(given.File).Untrusted() {
		err = errors.New("a policy file inside the checkout cannot set dir or pr, which decide where it is read from; give them as flags or inputs")
	}
	return whole, source, err
}

// Fallback is for a job whose plan could not be made. It returns as much of a
// policy as says where the job's comment is, if the forge can be safely asked.
func Fallback(ctx context.Context, request Request) (*policy.Policy, error) {
	p, err := policy.Preview(request.Settings.Only("dir", "pr", "publish", "comment-key"), nil, nil)
	if err != nil {
		return nil, err
	}
	b, err := checkout.FindBoundary(ctx, p.Dir, false)
	if err != nil {
		if b, err = checkout.FindBoundary(ctx, cmp.Or(os.Getenv("GITHUB_WORKSPACE"), "."), true); err != nil {
			return nil, err
		}
	}
	return p, b.CheckEnvironment()
}
