package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/trust"
)

// FindBoundary returns the boundary around the checkout at dir. See
// [trust.Config] for guess.
func FindBoundary(ctx context.Context, dir string, guess bool) (*trust.Boundary, error) {
	workspace := os.Getenv("GITHUB_WORKSPACE")
	return trust.Find(trust.Config{Dir: dir, Guess: guess, Workspace: workspace, Tracks: func(root, name string) (bool, error) {
		at, found, err := locateAt(root)
		if err != nil || !found {
			return false, err
		}
		r := &repository{location: at}
		if r.git, err = findGit(trust.Around(root, workspace)); err != nil {
			return false, err
		}
		err = r.readIndex(ctx)
		return slices.ContainsFunc(r.index, func(e indexEntry) bool { return trust.Within(e.path, name) || trust.Within(name, e.path) }), err
	}})
}

// ReadTrusted reads a file of the operator's, by its slash-separated name, from
// the commit that the pull request cannot choose.
func (c *Checkout) ReadTrusted(ctx context.Context, name string, limit int64) ([]byte, error) {
	switch {
	case strings.ContainsAny(name, "\r\n"):
		return nil, fmt.Errorf("%q: a file to read from the trusted commit cannot have a line break in its name", name)
	case !isObjectID(c.pr.Trusted):
		return nil, errors.New("the base branch's tip, from which it is read, could not be found; give the token the permission contents: read, or keep the file outside the checkout")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.privateRepo(ctx)
	if err == nil {
		err = p.need(ctx, c.pr.Trusted)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s from the trusted commit: %w", name, err)
	}
	const maxHeader = 128
	call := gitCall{args: []string{"cat-file", "--batch", "--follow-symlinks"}, stdin: c.pr.Trusted + ":" + name + "\n"}
	reply, err := p.read(ctx, name, limit+maxHeader, call)
	if err != nil {
		return nil, err
	}
	header, content, _ := bytes.Cut(reply, []byte("\n"))
	if fields := strings.Fields(string(header)); len(fields) != 3 || !isObjectID(fields[0]) || fields[1] != "blob" {
		return nil, fmt.Errorf("%s: %w in the trusted commit %.12s, from which it is read so that the pull request cannot change it; merge it first, or keep it outside the checkout",
			name, fs.ErrNotExist, c.pr.Trusted)
	}
	return bytes.TrimSuffix(content, []byte("\n")), nil
}
