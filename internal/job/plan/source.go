package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/execdir"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/trust"
)

// maxTextFile bounds a prompt, or a file of rules.
const maxTextFile = 4 << 20

// Source is where a job's files come from: the host, the checkout, or a commit.
// It makes and fetches nothing before it is asked for.
type Source struct {
	Boundary *trust.Boundary
	Forge    *Forge
	// WorkDir returns the job's private directory.
	WorkDir func() (string, error)

	rec       *record.Record
	where     *policy.Policy // of which dir and pr count
	checkouts map[*forge.Pull]*checkout.Checkout
}

// openSource settles the boundary, before any other path is used.
func openSource(ctx context.Context, rec *record.Record, f *Forge, where *policy.Policy, mode Mode) (*Source, error) {
	b, err := checkout.FindBoundary(ctx, where.Dir, mode == Redact)
	if err != nil {
		return nil, where.Blame("dir", err)
	}
	if err := b.CheckEnvironment(); err != nil {
		return nil, err
	}
	// Even an error could quote the token that actions/checkout leaves there.
	credentials, err := checkout.Credentials(b.Dir)
	for _, c := range credentials {
		rec.Learn(c.Name, c.Value)
	}
	if err != nil && mode != Redact { // which only guesses at the checkout
		return nil, err
	}
	s := &Source{Boundary: b, Forge: f, rec: rec, where: where, checkouts: map[*forge.Pull]*checkout.Checkout{}}
	s.WorkDir = sync.OnceValues(func() (string, error) {
		work, err := newWorkDir(execdir.Choose(record.TempRoot(), func(dir string) bool { return b.Locate(dir).Untrusted() }))
		if err != nil {
			return "", err
		}
		rec.AtExit(work.remove)
		return work.path, nil
	})
	return s, nil
}

// Checkout returns the tree of a pull request, or for nil the directory's.
func (s *Source) Checkout(ctx context.Context, pull *forge.Pull) (c *checkout.Checkout, err error) {
	if c := s.checkouts[pull]; c != nil {
		return c, nil
	}
	options := checkout.Options{Boundary: s.Boundary}
	if pull != nil {
		remote, err := s.Forge.Remote(ctx)
		if err != nil {
			return nil, err
		}
		work, err := s.WorkDir()
		if err != nil {
			return nil, err
		}
		if options.WorkDir, err = os.MkdirTemp(work, "git-"); err != nil {
			return nil, err
		}
		options.PullRequest = &checkout.PullRequest{Head: pull.Head.SHA, Base: pull.Base.SHA, Trusted: pull.Trusted, Merge: pull.Merge, CloneURL: remote.URL, Token: remote.Token}
	}
	s.checkouts[pull], err = checkout.Open(ctx, options)
	return s.checkouts[pull], err
}

// anyPull returns the pull request, or nil, whether or not it may be reviewed.
// The policy, which decides that, is read from its trusted commit.
func (s *Source) anyPull(ctx context.Context) (*forge.Pull, error) {
	pull, err := s.Forge.Pull(ctx, s.where)
	if _, skip := errors.AsType[*forge.Skip](err); skip {
		return nil, nil
	}
	return pull, err
}

// TrustedCheckout returns the checkout that has the trusted commit, or nil without a pull request.
func (s *Source) TrustedCheckout(ctx context.Context) (*checkout.Checkout, error) {
	pull, err := s.anyPull(ctx)
	if pull == nil || err != nil {
		return nil, err
	}
	return s.Checkout(ctx, pull)
}

// ReadTrusted reads a file of the operator's. One that a pull request could
// have changed is read as the trusted commit has it.
func (s *Source) ReadTrusted(ctx context.Context, name string, limit int64) (_ []byte, err error) {
	path := s.Boundary.Locate(name)
	var pull *forge.Pull
	if path.Untrusted() {
		if pull, err = s.anyPull(ctx); err != nil {
			return nil, err
		}
	}
	if pull != nil {
		c, err := s.Checkout(ctx, pull)
		if err != nil {
			return nil, err
		}
		return c.ReadTrusted(ctx, path.Name(), limit)
	}
	file, err := path.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := textfile.ReadAll(file, limit)
	if errors.Is(err, textfile.ErrTooLarge) {
		err = fmt.Errorf("%s is larger than the %d KiB that such a file may be", name, limit>>10)
	}
	return data, err
}

// ReadShown is ReadTrusted for a file whose content enters a sandbox.
func (p *Plan) ReadShown(ctx context.Context, name string, limit int64) ([]byte, error) {
	if err := p.Policy.MayShow(name); err != nil && !p.Boundary.Locate(name).Untrusted() {
		return nil, err
	}
	return p.ReadTrusted(ctx, name, limit)
}

// asText decodes what a read returned, however it was saved.
func asText(data []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return textfile.Decode(data)
}
