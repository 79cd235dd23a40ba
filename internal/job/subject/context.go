package subject

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/publish"
)

// ScriptName is where in the context a wrapped step's script is.
const ScriptName = "step.sh"

// Context is $FUMEHOOD_CONTEXT, and what was learnt in filling it.
type Context struct {
	ContextDir string
	Change     *checkout.Change    // nil if the run is about no change
	Statements []publish.Statement // for the comment
}

func writeContext(ctx context.Context, rec *record.Record, p *plan.Plan, pull *forge.Pull, from *checkout.Checkout, dir string) (c Context, err error) {
	c.ContextDir = dir
	// The modes are for a sandbox of another user, whatever the umask.
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return c, err
	}
	rec.AtExitAside(func() error { return os.RemoveAll(dir) }) // while the tree is removed
	files := map[string][]byte{}
	if p.Mode == plan.Step {
		files[ScriptName] = p.Script
	}
	if event := eventFile(rec, p, pull); event != nil {
		files[EventName] = event
	}
	if pull != nil {
		files["pr.json"] = pull.JSON()
		maps.Copy(files, relatedFiles(ctx, rec, p, pull))
		if c.Change, c.Statements, err = writeDiff(ctx, rec, p.Forge, pull, from, filepath.Join(dir, diffName)); err != nil {
			return c, err
		}
	}
	for name, content := range files {
		if err := writeShown(filepath.Join(dir, name), content); err != nil {
			return c, err
		}
	}
	return c, nil
}

func writeShown(path string, content []byte) error {
	return errors.Join(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644))
}

// check stops at a known secret in the context (P2).
func (c Context) check(secrets *plan.Secrets) error {
	entries, err := os.ReadDir(c.ContextDir)
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(entries) { // pr.json before the event, which only repeats it
		if entry.Name() == partsDir { // a copy of the diff
			continue
		}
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
