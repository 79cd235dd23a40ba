package subject

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/textfile"
)

// ScriptName is where in the context a wrapped step's script is.
const ScriptName = "step.sh"

// Context is $FUMEHOOD_CONTEXT, and what was learnt in filling it.
type Context struct {
	ContextDir string
	Change     *checkout.Change    // nil without a pull request
	Statements []publish.Statement // for the comment
}

func writeContext(ctx context.Context, rec *record.Record, p *plan.Plan, pull *forge.Pull, from *checkout.Checkout, dir string) (c Context, err error) {
	c.ContextDir = dir
	// The modes are for a sandbox of another user, whatever the umask.
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return c, err
	}
	files := map[string][]byte{}
	if p.Mode == plan.Step {
		files[ScriptName] = p.Script
	}
	if pull != nil {
		files["pr.json"] = pull.JSON()
		if c.Change, c.Statements, err = writeDiff(ctx, rec, p.Forge, pull, from, filepath.Join(dir, "pr.diff")); err != nil {
			return c, err
		}
		c.Statements = append(c.Statements, nameHiddenFiles(rec, c.Change)...)
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644)); err != nil {
			return c, err
		}
	}
	return c, nil
}

// check stops at a known secret in the context (P2).
func (c Context) check(secrets *plan.Secrets) error {
	entries, err := os.ReadDir(c.ContextDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		err := secrets.UnlessCommitted(func() error {
			file, err := os.Open(filepath.Join(c.ContextDir, entry.Name()))
			if err != nil {
				return err
			}
			defer file.Close()
			return secrets.Refuse(strings.Replace(entry.Name(), ScriptName, "the step's script", 1), file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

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

// nameHiddenFiles says which changes the diff does not show.
func nameHiddenFiles(rec *record.Record, change *checkout.Change) (said []publish.Statement) {
	hidden := map[checkout.Reason][]string{}
	for _, f := range change.Files {
		if f.Hidden != "" {
			hidden[f.Hidden] = append(hidden[f.Hidden], f.Path)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(hidden)) {
		names := hidden[reason]
		said = append(said, publish.Statement{Text: fmt.Sprintf("Changed, but not shown in the diff (%s):", reason), Names: names})
		rec.Note(actions.Notice, "changed, but not shown in the diff (%s): %s", reason, textfile.Words(names[:min(len(names), 20)]))
	}
	return said
}
