package subject

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/textfile"
)

// Where in the context the change is, whole and file by file.
const (
	diffName = "pr.diff"
	partsDir = "diffs"
)

// writeDiff prefers git's own diff, which the pull request's attributes do not steer.
func writeDiff(ctx context.Context, rec *record.Record, f forge.Forge, pull *forge.Pull, from *checkout.Checkout, file string) (change *checkout.Change, said []publish.Statement, err error) {
	change, localErr := from.WriteDiff(ctx, file)
	if localErr == nil {
		return change, nil, nil
	}
	diff, err := f.Diff(ctx, pull)
	if err != nil {
		return nil, nil, fmt.Errorf("neither git nor the API gave the pull request's diff: %w", errors.Join(localErr, err))
	}
	if diff.Cut != "" {
		rec.Note(actions.Warning, "the agent's diff is not whole: %s", diff.Cut)
		said = append(said, publish.Statement{Text: "The agent's diff was not whole: " + diff.Cut + "."})
	}
	change, err = checkout.WriteDiff(file, bytes.NewReader(diff.Text))
	return change, said, err
}

// needsLocalDiff finds the base of a run without a pull request, and reports
// whether the run is about a change. A plain command on the default branch is not.
func needsLocalDiff(ctx context.Context, p *plan.Plan, from *checkout.Checkout) (bool, error) {
	if p.Mode == plan.Step && !choosesChange(p) {
		return false, nil
	}
	found, err := from.FindBase(ctx, p.Policy.Base)
	if err != nil {
		return false, p.Policy.Blame("base", err)
	}
	return found || choosesChange(p) || p.Policy.Agent != "" || p.Policy.Tools != "", nil
}

func choosesChange(p *plan.Plan) bool {
	return p.Policy.Base != "" || len(p.Policy.Paths)+len(p.Policy.IgnorePaths) > 0
}

// writeLocalDiff lets the run go on without a diff, unless a setting needs one.
func (s *Subject) writeLocalDiff(ctx context.Context, rec *record.Record, p *plan.Plan, history *checkout.History) (*checkout.Change, error) {
	change, err := s.Checkout.WriteLocalDiff(ctx, history, s.Tree.Dir, filepath.Join(s.ContextDir, diffName))
	if err != nil && !choosesChange(p) && ctx.Err() == nil {
		rec.Note(actions.Warning, "the agent gets no %s: %v", diffName, err)
		return nil, nil
	}
	return change, err
}

// present narrows the change to the files that are to be reviewed, writes it in
// parts with the guidance for them, and says what the agent is not shown.
func (s *Subject) present(ctx context.Context, rec *record.Record, p *plan.Plan) (said []publish.Statement, err error) {
	if s.Change != nil {
		selection := checkout.Selection{Paths: p.Policy.Paths, Ignore: p.Policy.IgnorePaths}
		if p.Policy.Agent != "" {
			if selection.Generated, err = s.Checkout.Generated(ctx, s.Change, s.WorkDir); err != nil {
				rec.Note(actions.Warning, "generated files are not left out: %v", err)
			}
		}
		if err := s.Change.Narrow(selection); err != nil {
			return nil, err
		}
		if err := s.Change.WriteParts(filepath.Join(s.ContextDir, partsDir)); err != nil {
			return nil, err
		}
		hidden := map[checkout.Reason][]string{}
		for _, f := range s.Change.Files {
			if f.Hidden != "" {
				hidden[f.Hidden] = append(hidden[f.Hidden], f.Path)
			}
		}
		said = slices.Concat(name(rec, "not shown in the diff", hidden), name(rec, "left out of the review", s.Change.LeftOut))
	}
	if p.Mode == plan.Step && s.Change == nil {
		return said, nil
	}
	return said, s.writeGuidance(ctx, rec)
}

func (s *Subject) writeGuidance(ctx context.Context, rec *record.Record) error {
	text, notes, err := s.Checkout.Guidance(ctx, s.Change)
	if err != nil {
		notes = append(notes, fmt.Sprintf("the agent gets no guidance.md, as the trusted commit could not be read: %v", err))
	}
	for _, note := range notes {
		rec.Note(actions.Warning, "%s", note)
	}
	if len(text) == 0 {
		return nil
	}
	return writeShown(filepath.Join(s.ContextDir, "guidance.md"), text)
}

// name says in the log, and returns for the comment, what became of changed files.
func name(rec *record.Record, fate string, files map[checkout.Reason][]string) (said []publish.Statement) {
	for _, reason := range slices.Sorted(maps.Keys(files)) {
		said = append(said, publish.Statement{Text: fmt.Sprintf("Changed, but %s (%s):", fate, reason), Names: files[reason]})
		rec.Note(actions.Notice, "changed, but %s (%s): %s", fate, reason, some(files[reason]))
	}
	return said
}

func some(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", textfile.Words(names[:most]), len(names)-most)
	}
	return textfile.Words(names)
}
