package checkout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/fumehood/fumehood/internal/trust"
)

// Revision is a tag, a branch or a commit's id in a repository on a server.
type Revision struct{ URL, Token, Ref string }

// LayOutRevision fetches the one commit that a revision names, writes its files
// into the new directory dir, and returns the commit's id.
func LayOutRevision(ctx context.Context, b *trust.Boundary, from Revision, dir string) (string, error) {
	git, err := findGit(b)
	if err != nil {
		return "", err
	}
	gitDir := dir + ".git"
	if err := os.Mkdir(gitDir, 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(gitDir)
	if err := (gitDirFiles{core: "\tbare = true\n"}).write(gitDir); err != nil {
		return "", err
	}
	const fetched = "refs/fetched/it"
	if err := git.fetch(ctx, gitDir, remote{from.URL, from.Token}, []string{from.Ref + ":" + fetched}, "--depth=1"); err != nil {
		if failure, ok := errors.AsType[*gitError](err); ok && (strings.Contains(failure.stderr, "find remote ref") || strings.Contains(failure.stderr, commitGone)) {
			err = fmt.Errorf("%s has no tag, branch or commit %s; a commit's id must be whole", from.URL, from.Ref)
		}
		return "", err
	}
	commit, err := git.output(ctx, gitCall{gitDir: gitDir, args: []string{"rev-parse", "--verify", fetched + "^{commit}"}})
	if commit = strings.TrimSpace(commit); err != nil {
		return "", err
	}
	return commit, git.layOut(ctx, gitDir, commit, dir)
}

// LayOutTrusted writes the trusted commit's files into the new directory dir,
// and returns the commit's id.
func (c *Checkout) LayOutTrusted(ctx context.Context, dir string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	git, call, commit, err := c.trustedRepo(ctx)
	if err != nil {
		return "", fmt.Errorf("reading the trusted commit: %w", err)
	}
	return commit, git.layOut(ctx, call.gitDir, commit, dir)
}

// layOut writes a commit's files as they are stored: no filter or hook runs.
func (g *gitProgram) layOut(ctx context.Context, gitDir, commit, dir string) error {
	var entries, blobs []indexEntry
	err := g.run(ctx, gitCall{gitDir: gitDir, args: []string{"ls-tree", "-r", "-t", "-l", "-z", commit}}, func(r io.Reader) (err error) {
		entries, err = parseTreeListing(bufio.NewReaderSize(r, 2*maxPathLen))
		return err
	})
	if err != nil {
		return err
	}
	var ids []string
	taken := pathSet{}
	for _, e := range entries {
		if !taken.add(e.path) {
			return fmt.Errorf("commit %.12s holds %q beneath a file or link, which git does not allow", commit, e.path)
		}
		if e.mode != modeSubmodule {
			blobs, ids = append(blobs, e), append(ids, e.id)
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	call := gitCall{gitDir: gitDir, args: []string{"cat-file", "--batch", "--buffer"}, stdin: strings.Join(ids, "\n")}
	return g.run(ctx, call, func(r io.Reader) error { return writeBlobs(root, blobs, bufio.NewReaderSize(r, 64<<10)) })
}
