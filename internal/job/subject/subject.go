// Package subject is a job's second step. It fixes what is under review: the
// tree (P1), its history and the pull request's change, with no secret in them (P2).
package subject

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/carry"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/snapshot"
)

// Subject is what the agent is shown.
type Subject struct {
	Pull     *forge.Pull // nil without one
	Checkout *checkout.Checkout
	Tree     *snapshot.Tree
	Git      Git
	Action   *Action      // nil unless one is wrapped
	Carried  *carry.State // nil but for a wrapped step on a runner
	Context
	WorkDir, StoreDir string // which no sandbox may see
}

// Take freezes the pull request's tree or, for nil, the directory's.
func Take(ctx context.Context, rec *record.Record, p *plan.Plan, pull *forge.Pull, memory *publish.Memory) (s *Subject, err error) {
	s = &Subject{Pull: pull}
	if s.WorkDir, err = p.WorkDir(); err != nil {
		return nil, err
	}
	s.StoreDir = cmp.Or(p.Policy.Store, filepath.Join(s.WorkDir, "store"))
	if s.Checkout, err = p.Checkout(ctx, pull); err != nil {
		return nil, err
	}
	if s.Action, err = s.takeAction(ctx, rec, p); err != nil {
		return nil, err
	}
	if s.Carried, err = takeCarried(rec, p); err != nil {
		return nil, err
	}
	if s.Context, err = writeContext(ctx, rec, p, pull, s.Checkout, filepath.Join(s.WorkDir, "context")); err != nil {
		return nil, err
	}
	if err := s.writeEarlier(ctx, rec, memory); err != nil {
		return nil, err
	}
	var local bool
	if pull == nil {
		if local, err = needsLocalDiff(ctx, p, s.Checkout); err != nil {
			return nil, err
		}
	}
	files, err := s.listFiles(ctx, p)
	if err != nil {
		return nil, err
	}
	history, err := s.copyHistory(ctx, rec, p, func() error { return s.makeTree(ctx, rec, p, files) })
	if err == nil && (pull != nil || local) { // what follows goes by the history
		_, err = s.Git.Wait()
	}
	if err == nil && local {
		s.Change, err = s.writeLocalDiff(ctx, rec, p, history)
	}
	if err != nil {
		return nil, err
	}
	said, err := s.present(ctx, rec, p)
	if err != nil {
		return nil, err
	}
	s.Statements = append(s.Statements, said...)
	// The review may quote what the trusted commit holds and this tree does not.
	if pull != nil {
		_ = p.Secrets.SearchCommitted() // if that fails, a guess still stops the run
	}
	return s, s.check(p.Secrets)
}

// makeTree sets s.Tree.
func (s *Subject) makeTree(ctx context.Context, rec *record.Record, p *plan.Plan, files []string) error {
	err := p.Secrets.UnlessCommitted(func() (err error) {
		s.Tree, err = s.freeze(ctx, rec, p, files)
		return err
	})
	if err != nil {
		return err
	}
	for _, dir := range p.Policy.Scratch {
		if err := s.Tree.Mkdir(dir); err != nil {
			return p.Policy.Blame("scratch", err)
		}
	}
	return nil
}

func (s *Subject) listFiles(ctx context.Context, p *plan.Plan) ([]string, error) {
	files, err := s.Checkout.Files(ctx, p.Policy.Include)
	if err != nil {
		return nil, err
	}
	if event := p.Forge.Runner.EventName; len(files) == 0 && s.Pull == nil && p.Mode != plan.Step && event != "" {
		return nil, fmt.Errorf("there is nothing to review: the %s event names no pull request, and the directory is empty; check the repository out first, or set pr", event)
	}
	return files, p.Secrets.RefuseText("the name of a file", strings.Join(files, "\n"))
}

// freeze copies the files, and puts the tree on record.
func (s *Subject) freeze(ctx context.Context, rec *record.Record, p *plan.Plan, files []string) (*snapshot.Tree, error) {
	tree, err := s.snapshot(ctx, p, snapshot.Files(s.Checkout.Dir, files), snapshot.Options{
		Inspect: func(path string, content io.Reader) (err error) {
			defer record.Recover(&err)
			return p.Secrets.Refuse(s.describeFile(p.Forge.Runner.EventName, path), content)
		},
	})
	if err != nil {
		return nil, err
	}
	rec.AtExit(tree.Close)
	rec.Report.Digest, rec.Report.Files = rec.Text(tree.Digest.String()), len(tree.Manifest)
	rec.Add(audit.Event{Kind: audit.Snapshot, Subject: tree.Digest.String()})
	for _, link := range escapingLinks(tree.Manifest, s.Checkout.Root()) {
		rec.Add(audit.Event{Kind: audit.Snapshot, Alert: audit.EscapingLink, Subject: link.Path, Reason: "points to " + link.Target})
	}
	return tree, nil
}

// snapshot uses a store only if there is one that outlasts the run.
func (s *Subject) snapshot(ctx context.Context, p *plan.Plan, src snapshot.Source, opts snapshot.Options) (*snapshot.Tree, error) {
	if p.Policy.Store == "" {
		return snapshot.Copy(ctx, src, filepath.Join(s.WorkDir, "tree"), opts)
	}
	store, err := snapshot.Open(s.StoreDir)
	if err != nil {
		return nil, err
	}
	return store.Create(ctx, src, opts)
}

// describeFile is what a refusal calls a file. A pull request that puts each
// guess at a secret in a file of its own must not be told which one was right.
func (s *Subject) describeFile(event, path string) string {
	switch {
	case s.Pull == nil && event != "" && event != "push":
		return `a file of the checkout ("fumehood scan" tells which)`
	case s.Pull != nil && s.Change.MayTouch(path):
		return "a file that the pull request changes"
	}
	return "the file " + path
}
