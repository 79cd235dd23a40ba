package job

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/publish"
)

// recall returns what the step has said on the pull request. It is nil without
// one, without a token, or if the forge does not answer, which costs no review.
func (d *destination) recall(ctx context.Context) *publish.Memory {
	if d.step == nil {
		return nil
	}
	memory, err := d.step.Recall(ctx)
	if err != nil {
		d.rec.Note(actions.Warning, "the earlier findings could not be read: %v", err)
		return nil
	}
	return memory
}

// follow is a publish.Follow. Lines that cannot be followed count as unchanged,
// so that their finding stands.
func (d *destination) follow(ctx context.Context, commit string, at forge.Place) (forge.Place, bool) {
	c, err := d.source.Checkout(ctx, d.pull)
	if err != nil {
		return at, false
	}
	old := checkout.Lines{Path: at.Path}
	if !at.Left { // lines that were removed are in no head, so their whole file stands for them
		old.First, old.Last = cmp.Or(at.StartLine, at.Line), at.Line
	}
	now, unchanged, err := c.MoveLines(ctx, commit, old)
	if err != nil {
		return at, false
	}
	if at.Path = cmp.Or(now.Path, at.Path); unchanged && old.Last != 0 {
		at.Line = now.Last
		if at.StartLine != 0 {
			at.StartLine = now.First
		}
	}
	return at, !unchanged
}

// skip returns a *forge.Skip, and the last verdict, if the policy spares the
// pull request a review that nobody has asked for.
func (d *destination) skip(ctx context.Context, memory *publish.Memory) (outcome, error) {
	switch {
	case d.pull == nil || d.pull.Request != "" || d.pull.Queued:
	case slices.Contains(d.policy.Skip, policy.SkipUnchanged) && d.isUnchanged(ctx, memory):
		return outcome{tally: lastTally(memory), stillCurrent: true}, &forge.Skip{Reason: "the change is the same as at its last review (skip: unchanged)"}
	case slices.Contains(d.policy.Skip, policy.SkipDraft) && d.pull.Draft:
		return outcome{tally: lastTally(memory)}, &forge.Skip{Reason: "the pull request is a draft (skip: draft)"}
	}
	return outcome{}, nil
}

// isUnchanged says no when in doubt.
func (d *destination) isUnchanged(ctx context.Context, memory *publish.Memory) bool {
	if memory == nil || !memory.Current {
		return false
	} else if memory.Commit == d.pull.Head.SHA {
		return true
	}
	work, workErr := d.source.WorkDir()
	c, err := d.source.Checkout(ctx, d.pull)
	if workErr != nil || err != nil {
		return false
	}
	since, err := c.WriteSince(ctx, memory.Commit, filepath.Join(work, "since.diff"))
	return err == nil && len(since.Files) == 0
}

// unapproved returns the outcome that goes with err, if that is a skip which
// anyone may have caused. Only a review of this very head gives it a verdict.
func (d *destination) unapproved(ctx context.Context, err error) (outcome, error) {
	end := outcome{unapproved: is[*forge.Skip](err)}
	if end.unapproved && d.policy.FailOn.IsSet() {
		if memory := d.recall(ctx); memory != nil && memory.Commit == d.pull.Head.SHA {
			end.tally = lastTally(memory)
		}
	}
	return end, err
}

func lastTally(memory *publish.Memory) *tally {
	if memory == nil {
		return nil
	}
	if verdict, exists := memory.LastVerdict(); exists {
		return tallyOf(verdict)
	}
	return nil
}
