package subject

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/runner"
)

// gitObjectsAt is where a sandbox with mounts sees the repository's objects.
const gitObjectsAt = "/fumehood/git"

// Git is the tree's .git and its history. They are written in the background,
// since for a small tree that takes as long as building the sandbox.
type Git struct {
	// Mounts are the directories of objects, which exist from the start.
	Mounts []checkout.Mount
	// Wait returns once all is written. No command may start before.
	Wait func() (checkout.CleanGit, error)
}

// copyHistory calls makeTree while the history is copied, and then sets s.Git.
func (s *Subject) copyHistory(ctx context.Context, rec *record.Record, p *plan.Plan, makeTree func() error) (*checkout.History, error) {
	dir, objectsAt := filepath.Join(s.WorkDir, "history"), gitObjectsAt
	if runner.Isolation(p.Policy.Isolation) == runner.Landlock {
		objectsAt = ""
	}
	history, err := s.Checkout.NewHistory(dir, objectsAt)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	made, change := make(chan error, 1), s.Change
	written := record.Go(func() (checkout.CleanGit, error) {
		if err := history.Pack(ctx); err != nil {
			return checkout.CleanGit{}, err
		} else if err := <-made; err != nil {
			return checkout.CleanGit{}, err
		}
		return history.WriteGit(ctx, s.Tree.Dir, change)
	})
	err = record.Try(makeTree)
	made <- err

	rec.AtExitAside(func() error { return os.RemoveAll(dir) }) // while the tree is removed
	rec.AtExit(func() error {                                  // before either is
		cancel()
		_, _ = written() // a run that ends without asking has another reason
		return nil
	})
	s.Git = Git{history.Mounts, sync.OnceValues(func() (checkout.CleanGit, error) {
		git, err := written()
		if err == nil {
			noteGit(rec, slices.Concat(s.Checkout.Notes, history.Notes), git.Gaps)
		}
		return git, err
	})}
	return history, err
}

func noteGit(rec *record.Record, notes []string, gaps checkout.Gaps) {
	for _, note := range notes {
		rec.Note(actions.Info, "%s", note)
	}
	if len(gaps.LFSPointers) > 0 {
		rec.Note(actions.Info, "these files hold a pointer into Git LFS, not their content: %s", some(gaps.LFSPointers))
	}
	if len(gaps.EmptySubmodules) > 0 {
		rec.Note(actions.Info, "these submodules were not checked out for this commit, and are empty: %s", some(gaps.EmptySubmodules))
	}
}
