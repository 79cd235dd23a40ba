package subject

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
)

// writeEarlier adds to the context what was found before, and what has changed since.
func (s *Subject) writeEarlier(ctx context.Context, rec *record.Record, memory *publish.Memory) error {
	if memory.IsEmpty() {
		return nil
	}
	earlier, since := filepath.Join(s.ContextDir, "earlier.json"), filepath.Join(s.ContextDir, "since.diff")
	if err := errors.Join(os.WriteFile(earlier, memory.JSON(), 0o644), os.Chmod(earlier, 0o644)); err != nil || memory.Commit == "" || s.Pull.Queued {
		return err
	}
	if _, err := s.Checkout.WriteSince(ctx, memory.Commit, since); err != nil {
		rec.Note(actions.Notice, "the agent gets no since.diff: %v", err)
		return os.RemoveAll(since)
	}
	return nil
}
