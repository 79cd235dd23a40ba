package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/snapshot"
)

// gitObjectsAt is where a sandbox with mounts sees the repository's objects.
const gitObjectsAt = "/fumehood/git"

// takeSnapshot freezes the tree (P1), and stops at a known secret in it (P2).
func (j *job) takeSnapshot(ctx context.Context) (err error) {
	if j.checkout, err = j.checkoutOf(ctx, j.pull); err != nil {
		return err
	}
	files, err := j.checkout.Files(ctx, j.policy.Include)
	if err != nil {
		return err
	}
	for _, note := range j.checkout.Notes {
		j.note(actions.Info, "%s", note)
	}
	if err := j.refuseSecretsIn("the name of a file", strings.Join(files, "\n")); err != nil {
		return err
	}
	store, err := snapshot.Open(j.storeDir())
	if err != nil {
		return err
	}
	j.tree, err = store.Create(ctx, snapshot.Files(j.checkout.Dir, files), snapshot.Options{
		Inspect: func(path string, content io.Reader) error { return j.refuseSecrets("the file "+path, content) },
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

	for _, dir := range j.policy.Scratch {
		if err := j.tree.Mkdir(dir); err != nil {
			return j.policy.Blame("scratch", err)
		}
	}
	if err := j.writeContext(ctx); err != nil {
		return err
	}
	objectsAt := gitObjectsAt
	if j.isolation() == runner.Landlock {
		objectsAt = ""
	}
	j.git, err = j.checkout.WriteGit(ctx, j.tree.Dir, objectsAt)
	return err
}

func (j *job) storeDir() string { return cmp.Or(j.policy.Store, filepath.Join(j.work.path, "store")) }

// writeContext fills $FUMEHOOD_CONTEXT.
func (j *job) writeContext(ctx context.Context) (err error) {
	files := map[string][]byte{}
	if j.Step != nil {
		files[scriptName] = j.Step.Script
	}
	if j.pull != nil {
		if j.diff, err = j.pullDiff(ctx); err != nil {
			return err
		}
		files["pr.json"], files["pr.diff"] = j.pull.JSON(), j.diff
	}
	// The modes are for a sandbox of another user, whatever the umask.
	j.contextDir = filepath.Join(j.work.path, "context")
	if err := cmp.Or(os.Mkdir(j.contextDir, 0o755), os.Chmod(j.contextDir, 0o755)); err != nil {
		return err
	}
	for name, content := range files {
		if err := j.refuseSecrets(strings.Replace(name, scriptName, "the step's script", 1), bytes.NewReader(content)); err != nil {
			return err
		}
		path := filepath.Join(j.contextDir, name)
		if err := cmp.Or(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// pullDiff prefers git's own diff, which has no limits.
func (j *job) pullDiff(ctx context.Context) ([]byte, error) {
	local, localErr := j.checkout.Diff(ctx)
	if localErr == nil {
		return local, nil
	}
	diff, err := j.client.Diff(ctx, j.pull)
	if err != nil {
		return nil, fmt.Errorf("neither git nor the API gave the pull request's diff: %w", errors.Join(localErr, err))
	}
	if diff.Cut != "" {
		j.note(actions.Warning, "the agent's diff is not whole: %s", diff.Cut)
	}
	return diff.Text, nil
}
