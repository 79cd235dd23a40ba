package checkout

import (
	"context"
	"errors"
	"io"
	"strings"
)

// ReadTrustedTree passes use the names and contents of all files in the trusted
// commit, as one stream. Without a pull request that commit is HEAD, and where
// there is none, use is not called.
func (c *Checkout) ReadTrustedTree(ctx context.Context, use func(io.Reader) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	git, call, commit, err := c.trustedRepo(ctx)
	if err != nil || commit == "" {
		return err
	}
	call.args = []string{"ls-tree", "-r", "-z", "--full-tree", commit}
	listing, err := git.output(ctx, call)
	if err != nil {
		return err
	}
	var ids, names []string
	for entry := range strings.SplitSeq(listing, "\x00") {
		meta, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(meta); len(fields) == 3 && fields[1] == "blob" {
			ids, names = append(ids, fields[2]), append(names, name)
		}
	}
	call.args, call.stdin = []string{"cat-file", "--batch=", "--buffer"}, strings.Join(ids, "\n")
	return git.run(ctx, call, func(contents io.Reader) error {
		return use(io.MultiReader(contents, strings.NewReader(strings.Join(names, "\n"))))
	})
}

// trustedRepo returns the trusted commit, and the start of a call that reads it.
func (c *Checkout) trustedRepo(ctx context.Context) (git *gitProgram, call gitCall, commit string, err error) {
	switch {
	case c.pr != nil && !isObjectID(c.pr.Trusted):
		return nil, call, "", errors.New("the base branch's tip could not be found")
	case c.pr != nil:
		p, err := c.privateRepo(ctx)
		if err != nil {
			return nil, call, "", err
		}
		return p.git, gitCall{gitDir: p.dir}, c.pr.Trusted, p.need(ctx, c.pr.Trusted)
	case c.local != nil:
		return c.local.git, gitCall{gitDir: c.local.gitDir}, c.local.head, nil
	}
	return nil, call, "", nil
}
