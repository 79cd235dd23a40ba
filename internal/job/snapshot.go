package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/snapshot"
)

// gitObjectsAt is where a sandbox with mounts sees the repository's objects.
const gitObjectsAt = "/fumehood/git"

// subject is what the agent is shown beside the tree.
type subject struct {
	change          *checkout.Change // nil without a pull request
	searchCommitted func() error     // calls tolerateCommitted, once
}

// takeSnapshot freezes the tree (P1), and stops at a known secret in it (P2).
func (j *job) takeSnapshot(ctx context.Context) (err error) {
	if j.checkout, err = j.checkoutOf(ctx, j.pull); err != nil {
		return err
	}
	if err := j.writeContext(ctx); err != nil {
		return err
	}
	files, err := j.checkout.Files(ctx, j.policy.Include)
	if err != nil {
		return err
	}
	if len(files) == 0 && j.pull == nil && j.Step == nil && j.runner.EventName != "" {
		return fmt.Errorf("there is nothing to review: the %s event names no pull request, and the directory is empty; check the repository out first, or set pr", j.runner.EventName)
	}
	if err := j.refuseSecretsIn("the name of a file", strings.Join(files, "\n")); err != nil {
		return err
	}
	var history *checkout.History
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		history, err = j.checkout.PackHistory(groupCtx, filepath.Join(j.work.path, "history"))
		return err
	})
	group.Go(func() error { return j.unlessCommitted(func() error { return j.freeze(groupCtx, files) }) })
	if err := group.Wait(); err != nil {
		return err
	}
	for _, note := range slices.Concat(j.checkout.Notes, history.Notes) {
		j.note(actions.Info, "%s", note)
	}
	if err := j.checkContext(); err != nil {
		return err
	}
	for _, dir := range j.policy.Scratch {
		if err := j.tree.Mkdir(dir); err != nil {
			return j.policy.Blame("scratch", err)
		}
	}
	objectsAt := gitObjectsAt
	if j.isolation() == runner.Landlock {
		objectsAt = ""
	}
	j.git, err = history.WriteGit(ctx, j.tree.Dir, objectsAt, j.change)
	return err
}

// describeFile is what a refusal calls a file. A pull request that puts each
// guess at a secret in a file of its own must not be told which one was right.
func (j *job) describeFile(path string) string {
	switch {
	case j.pull == nil && j.runner.EventName != "" && j.runner.EventName != "push":
		return `a file of the checkout ("fumehood scan" tells which)`
	case j.pull != nil && j.change.MayTouch(path):
		return "a file that the pull request changes"
	}
	return "the file " + path
}

// freeze copies the files into the store, and puts the tree on record.
func (j *job) freeze(ctx context.Context, files []string) error {
	store, err := snapshot.Open(j.storeDir())
	if err != nil {
		return err
	}
	j.tree, err = store.Create(ctx, snapshot.Files(j.checkout.Dir, files), snapshot.Options{
		Inspect: func(path string, content io.Reader) error { return j.refuseSecrets(j.describeFile(path), content) },
	})
	if err != nil {
		return err
	}
	j.atExit(j.tree.Close)
	j.report.Digest, j.report.Files = j.text(j.tree.Digest.String()), len(j.tree.Manifest)
	j.record(audit.Event{Kind: audit.Snapshot, Subject: j.tree.Digest.String()})
	for _, link := range j.tree.Manifest.EscapingLinks() {
		j.record(audit.Event{Kind: audit.Snapshot, Alert: audit.EscapingLink, Subject: link.Path, Reason: "points to " + link.Target})
	}
	return nil
}

func (j *job) storeDir() string { return cmp.Or(j.policy.Store, filepath.Join(j.work.path, "store")) }

// writeContext fills $FUMEHOOD_CONTEXT.
func (j *job) writeContext(ctx context.Context) (err error) {
	// The modes are for a sandbox of another user, whatever the umask.
	j.contextDir = filepath.Join(j.work.path, "context")
	if err := errors.Join(os.Mkdir(j.contextDir, 0o755), os.Chmod(j.contextDir, 0o755)); err != nil {
		return err
	}
	files := map[string][]byte{}
	if j.Step != nil {
		files[scriptName] = j.Step.Script
	}
	if j.pull != nil {
		files["pr.json"] = j.pull.JSON()
		if j.change, err = j.writeDiff(ctx, filepath.Join(j.contextDir, "pr.diff")); err != nil {
			return err
		}
		j.nameHiddenFiles()
		if j.policy.Tools != "" {
			if j.diff, err = os.ReadFile(j.change.Diff); err != nil {
				return err
			}
		}
	}
	for name, content := range files {
		path := filepath.Join(j.contextDir, name)
		if err := errors.Join(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// checkContext stops at a known secret in $FUMEHOOD_CONTEXT (P2).
func (j *job) checkContext() error {
	// The review may quote what the trusted commit holds and this tree does not.
	if j.pull != nil {
		_ = j.searchCommitted() // if that fails, a guess still stops the run
	}
	entries, err := os.ReadDir(j.contextDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		err := j.unlessCommitted(func() error {
			file, err := os.Open(filepath.Join(j.contextDir, entry.Name()))
			if err != nil {
				return err
			}
			defer file.Close()
			return j.refuseSecrets(strings.Replace(entry.Name(), scriptName, "the step's script", 1), file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeDiff prefers git's own diff, which the pull request's attributes do not steer.
func (j *job) writeDiff(ctx context.Context, file string) (*checkout.Change, error) {
	change, localErr := j.checkout.WriteDiff(ctx, file)
	if localErr == nil {
		return change, nil
	}
	diff, err := j.forge.Diff(ctx, j.pull)
	if err != nil {
		return nil, fmt.Errorf("neither git nor the API gave the pull request's diff: %w", errors.Join(localErr, err))
	}
	if diff.Cut != "" {
		j.note(actions.Warning, "the agent's diff is not whole: %s", diff.Cut)
		j.statements = append(j.statements, publish.Statement{Text: "The agent's diff was not whole: " + diff.Cut + "."})
	}
	return checkout.WriteDiff(file, bytes.NewReader(diff.Text))
}

// nameHiddenFiles says in the comment which changes the diff does not show.
func (j *job) nameHiddenFiles() {
	hidden := map[checkout.Reason][]string{}
	for _, f := range j.change.Files {
		if f.Hidden != "" {
			hidden[f.Hidden] = append(hidden[f.Hidden], f.Path)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(hidden)) {
		names := hidden[reason]
		j.statements = append(j.statements, publish.Statement{Text: fmt.Sprintf("Changed, but not shown in the diff (%s):", reason), Names: names})
		j.note(actions.Notice, "changed, but not shown in the diff (%s): %s", reason, textfile.Words(names[:min(len(names), 20)]))
	}
}
