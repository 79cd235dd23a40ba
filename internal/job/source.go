package job

import (
	"cmp"
	"context"
	"os"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/snapshot"
)

// maxTrustedFile bounds a prompt, a file of rules or one of tools.
const maxTrustedFile = 4 << 20

// source is what is under review.
type source struct {
	work     *workDir
	workTree *checkout.Checkout // the directory as it is
	ofPull   map[[2]string]*checkout.Checkout
	checkout *checkout.Checkout // the one that is snapshotted

	tree       *snapshot.Tree
	git        checkout.CleanGit
	contextDir string
	diff       []byte
}

// tempRoot prefers the directory that a runner empties after each job.
func tempRoot() string { return cmp.Or(os.Getenv("RUNNER_TEMP"), os.TempDir()) }

func (j *job) makeWorkDir() (err error) {
	if j.work == nil {
		if j.work, err = newWorkDir(tempRoot()); err == nil {
			j.atExit(j.work.remove)
		}
	}
	j.ofPull = map[[2]string]*checkout.Checkout{}
	return err
}

func (j *job) openDir(ctx context.Context) (err error) {
	if err := j.makeWorkDir(); err != nil {
		return err
	}
	if err := j.learnCheckoutSecrets(j.boundary.Dir); err != nil {
		return err
	}
	j.workTree, err = checkout.Open(ctx, checkout.Options{Boundary: j.boundary})
	return err
}

// checkoutOf returns the tree of a pull request, or for nil the directory's.
func (j *job) checkoutOf(ctx context.Context, pull *forge.Pull) (*checkout.Checkout, error) {
	if pull == nil {
		return j.workTree, nil
	}
	commits := [2]string{pull.Head.SHA, pull.Base.SHA}
	if c := j.ofPull[commits]; c != nil {
		return c, nil
	}
	remote, err := j.forge.Remote(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(j.work.path, "git-")
	if err != nil {
		return nil, err
	}
	pr := &checkout.PullRequest{Head: pull.Head.SHA, Base: pull.Base.SHA, Trusted: pull.Trusted, Merge: pull.Merge, CloneURL: remote.URL, Token: remote.Token}
	j.ofPull[commits], err = checkout.Open(ctx, checkout.Options{Boundary: j.boundary, WorkDir: dir, PullRequest: pr})
	return j.ofPull[commits], err
}

// readTrustedBytes reads a file of the operator's. One that a pull request
// could have changed is read as the trusted commit has it.
func (j *job) readTrustedBytes(ctx context.Context, name string, limit int64) (_ []byte, err error) {
	path := j.boundary.Locate(name)
	var pull *forge.Pull
	if path.Untrusted() {
		if pull, err = j.anyPull(ctx); err != nil {
			return nil, err
		}
	}
	if pull == nil {
		if err := path.Check(); err != nil {
			return nil, err
		}
		return textfile.Read(path.String(), limit)
	}
	if j.work == nil { // when only redacting
		if err := j.makeWorkDir(); err != nil {
			return nil, err
		}
	}
	c, err := j.checkoutOf(ctx, pull)
	if err != nil {
		return nil, err
	}
	return c.ReadTrusted(ctx, path.Name(), limit)
}

// readTrusted returns such a file's text, however it was saved.
func (j *job) readTrusted(ctx context.Context, name string) ([]byte, error) {
	data, err := j.readTrustedBytes(ctx, name, maxTrustedFile)
	if err != nil {
		return nil, err
	}
	return textfile.Decode(data)
}

// readShown is readTrustedBytes for a file whose content enters a sandbox.
func (j *job) readShown(ctx context.Context, name string, limit int64) ([]byte, error) {
	if err := j.policy.MayShow(name); err != nil && !j.boundary.Locate(name).Untrusted() {
		return nil, err
	}
	return j.readTrustedBytes(ctx, name, limit)
}
