package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/trust"
)

// keep brings the new files that the setting keep names into the real checkout,
// redacted, whatever the exit status: a report matters most when tests fail.
func (c checker) keep(ctx context.Context, p *plan.Plan, s *subject.Subject, workspace *os.Root) error {
	if len(p.Policy.Keep) == 0 {
		return nil
	}
	snapshotted := map[string]bool{}
	for _, entry := range s.Tree.Manifest {
		snapshotted[entry.Path] = true
	}
	kept, err := c.recorded(c.Keep(ctx, workspace, p.Policy.Keep, func(name string) bool { return !snapshotted[name] }))
	if err != nil {
		return err
	}
	top := s.Top(p)
	checkout, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer checkout.Close()
	count := 0
	for name, content := range kept.Artifacts() {
		if err := mayReplace(p.Boundary.Locate(filepath.Join(top, filepath.FromSlash(name)))); err != nil {
			c.rec.Note(actions.Warning, "left out %s: %v", name, err)
			continue
		}
		if err := replaceFile(checkout, name, content); err != nil {
			return p.Policy.Blame("keep", fmt.Errorf("writing %s into the checkout: %w", name, err))
		}
		count++
	}
	c.rec.Say(actions.Info, "files kept in the checkout: %d", count)
	return nil
}

// mayReplace refuses a place behind a link, and any that holds more than an
// untracked plain file, such as an earlier step's report.
func mayReplace(place trust.Path) error {
	if err := place.Check(); err != nil {
		return err
	}
	switch info, err := os.Lstat(place.String()); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular() || info.Mode()&0o111 != 0:
		return errors.New("the checkout has a directory or a program of that name")
	}
	return place.CheckUncommitted()
}

// replaceFile does not write through the old file, which may have other names.
func replaceFile(root *os.Root, name string, content []byte) error {
	temp := path.Join(path.Dir(name), "."+rand.Text())
	err := root.MkdirAll(path.Dir(name), 0o755)
	if err == nil {
		err = root.WriteFile(temp, content, 0o644)
	}
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp) // it may never have been made
	}
	return err
}
