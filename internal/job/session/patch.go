package session

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/runner"
)

// maxPatch bounds the files' old and new contents together.
const maxPatch = 32 << 20

// patch returns the overlay's changes under the writable globs, unchecked.
func (s *session) patch(overlay *runner.Workspace) ([]byte, error) {
	if len(s.plan.Policy.Writable) == 0 {
		return nil, nil
	}
	changes, omitted, err := s.writableChanges(overlay)
	if err != nil {
		return nil, fmt.Errorf("reading the overlay's changes: %w", err)
	}
	patch, unfit := checkout.Patch(changes)
	if omitted = append(omitted, unfit...); len(omitted) > 0 {
		s.rec.Note(actions.Warning, "%s leaves out what is binary, too large or no plain file: %s", outbox.PatchFile, textfile.Words(omitted[:min(len(omitted), 20)]))
	}
	return patch, nil
}

func (s *session) writableChanges(overlay *runner.Workspace) (changes []checkout.FileChange, omitted []string, err error) {
	all, err := overlay.Changes()
	if err != nil {
		return nil, nil, err
	}
	before, err := os.OpenRoot(s.subject.Tree.Dir)
	if err != nil {
		return nil, nil, err
	}
	defer before.Close()
	room := int64(maxPatch)
	read := func(root *os.Root, name string) (*checkout.File, error) {
		info, err := root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > room {
			return nil, fs.ErrInvalid
		}
		room -= info.Size()
		content, err := root.ReadFile(name)
		return &checkout.File{Content: content, Executable: info.Mode()&0o100 != 0}, err
	}
	for _, c := range all {
		if !slices.ContainsFunc(s.plan.Policy.Writable, func(glob string) bool { return doublestar.MatchUnvalidated(glob, c.Path) }) {
			continue
		}
		change := checkout.FileChange{Path: c.Path}
		var oldErr, newErr error
		if c.Kind != runner.Added {
			change.Old, oldErr = read(before, c.Path)
		}
		if c.Kind != runner.Deleted {
			change.New, newErr = read(overlay.Root(), c.Path)
		}
		if oldErr != nil || newErr != nil {
			omitted = append(omitted, c.Path)
		} else {
			changes = append(changes, change)
		}
	}
	return changes, omitted, nil
}
