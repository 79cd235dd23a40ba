package prove

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/runner"
)

// view is the workspace of one run.
type view struct {
	*runner.Workspace
	config  runner.WorkspaceConfig // the Prover's
	copyDir string                 // in the landlock tier, where the view is
	written []file
	time    time.Time
}

// openView returns a fresh view with the test's files, and those of the fix.
func (t *trial) openView(ctx context.Context, test, fix, original []file) (v *view, err error) {
	v = &view{config: t.View, written: slices.Concat(test, fix), time: t.started}
	config := t.View
	config.Unguarded = true // changed decides, and a change costs the proof rather than the run
	if t.Sandbox.Isolation == runner.Landlock {
		// That tier has no overlay. Its workspace is read-only, so links will do for a copy.
		v.copyDir = filepath.Join(t.Sandbox.StateDir, "proof")
		config, err = runner.WorkspaceConfig{Tree: v.copyDir}, linkTree(t.View.Tree, v.copyDir)
	}
	if err == nil {
		v.Workspace, err = runner.OpenWorkspace(ctx, config)
	}
	if err == nil {
		err = v.checkNew(test, original, t.adopted)
	}
	for _, f := range v.written {
		if err == nil {
			err = v.write(f)
		}
	}
	if err != nil {
		return nil, errors.Join(err, v.close())
	}
	return v, nil
}

// checkNew looks at the view itself, which also has what the set-up made.
func (v *view) checkNew(test, original []file, adopted bool) error {
	for _, f := range test {
		if there, err := readFile(v.Root(), f.path); err != nil {
			return err
		} else if there.mode != 0 && (!adopted || there.text != f.text) {
			return unfitf("its file %q would replace one that exists", f.path)
		}
	}
	for _, f := range original {
		if there, err := readFile(v.Root(), f.path); err != nil {
			return err
		} else if there != f {
			return unfitf("its fix touches %q, which the set-up made", f.path)
		}
	}
	return nil
}

func (v *view) write(f file) error {
	root := v.Root()
	err := root.Remove(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	switch {
	case err != nil || f.mode == 0:
	case v.copyDir == "":
		err = errors.Join(v.WriteFile(f.path, []byte(f.text), f.mode), root.Chtimes(f.path, v.time, v.time))
	default:
		err = errors.Join(root.MkdirAll(path.Dir(f.path), 0o755), root.WriteFile(f.path, []byte(f.text), f.mode), root.Chtimes(f.path, v.time, v.time))
	}
	if err != nil {
		return unfitf("%q cannot be written", f.path)
	}
	return nil
}

// changed returns a file of the snapshot, the test or the fix that the run has
// changed. A script that did so could plant the bug that it then finds.
func (v *view) changed() (string, error) {
	for _, f := range v.written {
		now, err := readFile(v.Root(), f.path)
		info, _ := statPlain(v.Root(), f.path)
		if f.mode != 0 && (err != nil || now.text != f.text || info == nil || info.ModTime().Sub(v.time).Abs() > time.Microsecond) {
			return f.path, nil
		}
	}
	changes, err := v.Changes()
	if err != nil {
		return "", unfit("what its script changed cannot be read")
	}
	for _, c := range changes {
		allowed := c.Kind == runner.Added || review.InGit(c.Path) || slices.ContainsFunc(v.written, func(f file) bool { return f.path == c.Path }) ||
			slices.ContainsFunc(v.config.Writable, func(glob string) bool { return doublestar.MatchUnvalidated(glob, c.Path) })
		if allowed {
			continue
		}
		if _, err := os.Lstat(filepath.Join(v.config.Tree, c.Path)); err == nil { // and not the set-up's
			return c.Path, nil
		}
	}
	return "", nil
}

func (v *view) close() (err error) {
	if v.Workspace != nil {
		err = v.Close()
	}
	return errors.Join(err, os.RemoveAll(v.copyDir))
}

// linkTree makes a copy of the directory from, whose files are hard links.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		switch target := to + name[len(from):]; {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o755)
		default:
			return os.Link(name, target) // of a symbolic link too, which is not followed
		}
	})
}
