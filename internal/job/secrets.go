package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/redact"
)

// learnCheckoutSecrets comes before anything reads the checkout, since even an
// error could quote the token that actions/checkout leaves there.
func (j *job) learnCheckoutSecrets(dir string) error {
	credentials, err := checkout.Credentials(dir)
	for _, c := range credentials {
		j.learn(c.Name, c.Value)
	}
	return err
}

// learn makes a value known to the redactor. One that is too short to mask is
// no credential of any service, and is passed over.
func (j *job) learn(name, value string) { _ = j.Redactor.AddSecret(name, value) }

// learnSecrets adds the secrets and rules that the policy names.
func (j *job) learnSecrets(ctx context.Context) error {
	for _, name := range j.secretNames() {
		value := j.getenv(name)
		if value == "" && slices.Contains(j.policy.SecretEnv, name) && j.policy.Asked("secret-env") {
			j.say(actions.Info, "secret-env names %s, which is not set", name)
		} else if err := j.Redactor.AddSecret(name, value); value != "" && err != nil {
			j.say(actions.Warning, "%s will not be masked: %v", name, err)
		}
	}
	for _, name := range j.credentialNames() { // no guesses, whatever a commit holds
		j.learn(name, j.getenv(name))
	}
	j.searchCommitted = sync.OnceValue(func() error { return j.tolerateCommitted(ctx) })
	for _, name := range j.policy.Rules {
		rules, err := j.readTrusted(ctx, name)
		if err == nil {
			err = j.Redactor.AddRules(rules)
		}
		if err != nil {
			return j.blame("rules", name, err)
		}
	}
	return nil
}

// secretNames lists the variables that the policy declares to be secret.
func (j *job) secretNames() []string {
	names := slices.Clone(j.policy.SecretEnv)
	for _, c := range j.policy.Credentials {
		names = append(names, c.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// credentialNames lists the variables that the runner or this run authenticates with.
func (j *job) credentialNames() []string {
	names := []string{github.TokenVariable, "GH_TOKEN", github.AppKeyVariable, "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"}
	for _, provider := range j.policy.Providers {
		names = append(names, model.KeyVariable(provider))
	}
	return names
}

// tolerateCommitted keeps a value from stopping the run if only its variable's
// name marks it as secret, and the trusted commit holds it already. A wrapped
// step on a pull request's files does not trust those either.
func (j *job) tolerateCommitted(ctx context.Context) error {
	return j.Redactor.Tolerate(func(scan func(io.Reader) error) error {
		pull, err := j.anyPull(ctx)
		if err != nil {
			return err
		}
		c, err := j.checkoutOf(ctx, pull)
		if err != nil {
			return err
		}
		return c.ReadTrustedTree(ctx, scan)
	})
}

// refuseSecrets holds P2: it stops the run if content, which is about to be
// passed into the sandbox, holds a known secret.
func (j *job) refuseSecrets(what string, content io.Reader) error {
	findings, err := j.Redactor.KnownOnly().Scan(content)
	if err != nil {
		return fmt.Errorf("checking %s for secrets: %w", what, err)
	}
	if i := slices.IndexFunc(findings, isRealSecret); i >= 0 {
		return secretIn(what, findings[i].Rule)
	}
	return nil
}

func (j *job) refuseSecretsIn(what, text string) error {
	return j.unlessCommitted(func() error { return j.refuseSecrets(what, strings.NewReader(text)) })
}

// unlessCommitted repeats a check that found a secret, once the trusted commit
// has been searched. Most runs find none, and so never pay for that search.
func (j *job) unlessCommitted(check func() error) error {
	err := check()
	if !errors.Is(err, errSecret) {
		return err
	}
	if searchErr := j.searchCommitted(); searchErr != nil {
		return fmt.Errorf("%w (the trusted commit could not be searched for it: %w)", err, searchErr)
	}
	return check()
}

var errSecret = errors.New("no secret may enter the sandbox")

func secretIn(what, name string) error {
	return blocked("%s holds the secret %s, and %w. Take it out, and use provider or credential for a key that the agent needs; if %[2]s is no secret, unset it for this step", what, name, errSecret)
}

func isRealSecret(f redact.Finding) bool {
	return f.Known && !strings.HasPrefix(f.Rule, broker.PlaceholderPrefix)
}

// refuseSecretsInCommand checks all that the command is started with.
func (j *job) refuseSecretsInCommand(args, env []string, files map[string][]byte) error {
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		if err := j.refuseSecretsIn("the variable "+name, variable); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := j.refuseSecretsIn("the agent's file "+name, string(content)); err != nil {
			return err
		}
	}
	return j.refuseSecretsIn("the command line", strings.Join(args, "\n"))
}

// checkedInput passes src on line by line, and stops the run at a known secret.
func (j *job) checkedInput(what string, src io.Reader) io.Reader {
	reader, writer := io.Pipe()
	j.atExit(func() error { return reader.Close() })
	filter := j.Redactor.KnownOnly().NewWriter(writer, redact.OnFinding(func(f redact.Finding) {
		if isRealSecret(f) {
			j.abort(secretIn(what, f.Rule))
		}
	}))
	go func() {
		_, err := io.Copy(filter, src)
		writer.CloseWithError(errors.Join(err, filter.Close()))
	}()
	return reader
}

// recordMasks returns the option that puts what is masked in source on record.
func (j *job) recordMasks(source string) redact.Option {
	return redact.OnFinding(func(f redact.Finding) { j.recordMask(source, f) })
}

func (j *job) recordMask(source string, f redact.Finding) {
	e := audit.Event{Kind: audit.Redaction, Subject: f.Rule, Source: source}
	if f.Known {
		e.Alert = audit.SecretLeaving
	}
	j.record(e)
}

// getenv reads a variable of the supervisor's, or what the caller put in its place.
func (j *job) getenv(name string) string { return cmp.Or(j.Secrets[name], os.Getenv(name)) }
