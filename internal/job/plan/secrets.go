package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/forge/gitea"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/redact"
)

// Secrets holds P2: all that enters a sandbox passes one of its checks.
type Secrets struct {
	// SearchCommitted keeps a value from stopping the run if only its variable's
	// name marks it as secret, and the trusted commit holds it already.
	SearchCommitted func() error

	rec      *record.Record
	declared []string // the variables that the policy calls secret
}

func learnGiven(rec *record.Record, request Request) {
	for name, value := range request.Given {
		if name != github.AppIDVariable {
			rec.Learn(name, value)
		}
	}
	rec.Learn("api-key", request.APIKey)
}

// learnSecrets adds the secrets and rules that the policy names.
func learnSecrets(ctx context.Context, rec *record.Record, request Request, p *policy.Policy, source *Source) (*Secrets, error) {
	declared := slices.Clone(p.SecretEnv)
	for _, c := range slices.Concat(p.Credentials, p.SetupCredentials) {
		declared = append(declared, c.Name)
	}
	slices.Sort(declared)
	s := &Secrets{rec: rec, declared: slices.Compact(declared)}
	for _, name := range s.declared {
		value := request.Getenv(name)
		if value == "" && slices.Contains(p.SecretEnv, name) && p.Asked("secret-env") {
			rec.Say(actions.Info, "secret-env names %s, which is not set", name)
		} else if err := rec.Redactor.AddSecret(name, value); value != "" && err != nil {
			rec.Say(actions.Warning, "%s will not be masked: %v", name, err)
		}
	}
	// These authenticate, so they are no guesses, whatever a commit holds.
	names := []string{github.TokenVariable, gitea.TokenVariable, "GH_TOKEN", github.AppKeyVariable, "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"}
	for _, name := range names {
		rec.Learn(name, request.Getenv(name))
	}
	preset, _ := agents.Lookup(p.Agent) // Task says so if it is unknown
	model.LearnSecrets(signer.Environment{Getenv: request.Getenv, ReadFile: source.ReadCredentials, Learn: rec.Learn}, append(preset.Providers(), p.Providers...))
	s.SearchCommitted = sync.OnceValue(func() error {
		return rec.Redactor.Tolerate(func(scan func(io.Reader) error) error { return source.readTrustedTree(ctx, scan) })
	})
	for _, name := range p.Rules {
		rules, err := asText(source.ReadTrusted(ctx, name, maxTextFile))
		if err == nil {
			err = rec.Redactor.AddRules(rules)
		}
		if err != nil {
			return nil, p.Blame("rules", fmt.Errorf("%s: %w", name, err))
		}
	}
	return s, nil
}

// readTrustedTree does not trust a pull request's files in a wrapped step either.
func (s *Source) readTrustedTree(ctx context.Context, scan func(io.Reader) error) error {
	pull, err := s.anyPull(ctx)
	if err != nil {
		return err
	}
	c, err := s.Checkout(ctx, pull)
	if err != nil {
		return err
	}
	return c.ReadTrustedTree(ctx, scan)
}

// Refuse stops the run if content holds a known secret. Call it within UnlessCommitted.
func (s *Secrets) Refuse(what string, content io.Reader) error {
	findings, err := s.rec.Redactor.KnownOnly().Scan(content)
	if err != nil {
		return fmt.Errorf("checking %s for secrets: %w", what, err)
	}
	if i := slices.IndexFunc(findings, isRealSecret); i >= 0 {
		return secretIn(what, findings[i].Rule)
	}
	return nil
}

// UnlessCommitted repeats a check that found a secret, once the trusted commit
// has been searched. Most runs find none, and so never pay for that search.
func (s *Secrets) UnlessCommitted(check func() error) error {
	err := check()
	if !errors.Is(err, errSecret) {
		return err
	}
	if searchErr := s.SearchCommitted(); searchErr != nil {
		return fmt.Errorf("%w (the trusted commit could not be searched for it: %w)", err, searchErr)
	}
	return check()
}

// RefuseText stops the run if text holds a known secret.
func (s *Secrets) RefuseText(what, text string) error {
	return s.UnlessCommitted(func() error { return s.Refuse(what, strings.NewReader(text)) })
}

// RefuseName stops the run at a variable that is declared secret. Its value
// may be too short to be recognised.
func (s *Secrets) RefuseName(name string) error {
	if slices.Contains(s.declared, name) {
		return secretIn("the variable "+name, name)
	}
	return nil
}

// Filter passes src on line by line. A known secret in it stops the run.
func (s *Secrets) Filter(what string, src io.Reader) io.Reader {
	reader, writer := io.Pipe()
	s.rec.AtExit(reader.Close)
	filter := s.rec.Redactor.KnownOnly().NewWriter(writer, redact.OnFinding(func(f redact.Finding) {
		if isRealSecret(f) {
			s.rec.Abort(secretIn(what, f.Rule))
		}
	}))
	go func() {
		writer.CloseWithError(record.Try(func() error {
			_, err := io.Copy(filter, src)
			return errors.Join(err, filter.Close())
		}))
	}()
	return reader
}

var errSecret = errors.New("no secret may enter the sandbox")

func secretIn(what, name string) error {
	return record.Blocked("%s holds the secret %s, and %w. Take it out, and use provider or credential for a key that the agent needs; if %[2]s is no secret, unset it for this step", what, name, errSecret)
}

func isRealSecret(f redact.Finding) bool {
	return f.Known && !strings.HasPrefix(f.Rule, broker.PlaceholderPrefix)
}
