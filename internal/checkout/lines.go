package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// HeadLine turns a line of a file in the tree under review into the same line
// in the pull request's head. They differ only if the tree is the merge commit;
// ok is false for a line that the head does not have.
func (c *Checkout) HeadLine(ctx context.Context, path string, line int) (headLine int, ok bool, err error) {
	if c.pr == nil || c.Commit == c.pr.Head {
		return line, true, nil
	}
	moved, ok, err := c.follow(ctx, fileAt{c.Commit, path}, Lines{path, line, line})
	return moved.First, ok, err
}

// Lines are lines of a file, counted from 1. With none, they are the whole file.
type Lines struct {
	Path        string
	First, Last int
}

// MoveLines finds lines of an earlier commit in the pull request's head, also
// after a rename. If any was changed, or another put between them, only the
// path is returned; if the file is gone, not even that.
func (c *Checkout) MoveLines(ctx context.Context, earlier string, old Lines) (now Lines, unchanged bool, err error) {
	if c.pr == nil || !isObjectID(earlier) {
		return Lines{}, false, errors.New("there is no earlier commit of a pull request to compare with")
	}
	if earlier == c.pr.Head {
		return old, true, nil
	}
	renames, err := c.renamesSince(ctx, earlier)
	if err != nil {
		return Lines{}, false, err
	}
	return c.follow(ctx, fileAt{earlier, old.Path}, Lines{cmp.Or(renames[old.Path], old.Path), old.First, old.Last})
}

// renamesSince returns the head's name for each file of a commit that has another.
func (c *Checkout) renamesSince(ctx context.Context, commit string) (map[string]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if renames, known := c.renames[commit]; known {
		return renames, nil
	}
	p, err := c.listHead(ctx)
	if err == nil {
		err = p.need(ctx, commit)
	}
	if err != nil {
		return nil, err
	}
	d := p.comparison(commit, c.pr.Head)
	large, err := d.largeFiles(ctx)
	if err != nil {
		return nil, err
	}
	listing, err := p.git.output(ctx, d.call(large, "-z", "--find-renames", "--diff-filter=R", "--name-status"))
	if err != nil {
		return nil, err
	}
	c.renames[commit] = map[string]string{}
	for record := range slices.Chunk(strings.Split(listing, "\x00"), 3) {
		if len(record) == 3 {
			c.renames[commit][record[1]] = record[2]
		}
	}
	return c.renames[commit], nil
}

// fileAt is a file of a commit.
type fileAt struct{ commit, path string }

// follow finds lines of the file from, in the head's file that they name.
func (c *Checkout) follow(ctx context.Context, from fileAt, old Lines) (now Lines, unchanged bool, err error) {
	if checkTreePath(from.path) != nil || strings.ContainsAny(from.path+old.Path, "\x00\r\n") {
		return Lines{}, false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m, known := c.lineMaps[from]
	if !known {
		if m, err = c.compareWithHead(ctx, from, old.Path); err != nil {
			return Lines{}, false, err
		}
		c.lineMaps[from] = m
	}
	if m == nil {
		return Lines{}, false, nil
	}
	if now.Path = old.Path; old.Last == 0 {
		return now, len(m) == 0, nil
	}
	first := cmp.Or(old.First, old.Last)
	if shift, ok := m.shift(first, old.Last); ok {
		return Lines{old.Path, first + shift, old.Last + shift}, true, nil
	}
	return now, false, nil
}

// compareWithHead returns nil if either commit lacks its file.
func (c *Checkout) compareWithHead(ctx context.Context, from fileAt, headPath string) (lineMap, error) {
	p, err := c.privateRepo(ctx)
	if err == nil {
		err = p.need(ctx, from.commit, c.pr.Head)
	}
	if err != nil {
		return nil, err
	}
	blobs, err := p.git.findBlobs(ctx, gitCall{gitDir: p.dir}, []string{from.commit + ":" + from.path, c.pr.Head + ":" + headPath})
	switch {
	case err != nil || blobs[0].id == "" || blobs[1].id == "":
		return nil, err
	case blobs[0].id == blobs[1].id:
		return lineMap{}, nil
	case max(blobs[0].size, blobs[1].size) > maxDiffedFile:
		return lineMap{{start: 1, removed: math.MaxInt32}}, nil
	}
	diff, err := p.output(ctx, "diff", "--text", "--unified=0", blobs[0].id, blobs[1].id)
	if err != nil {
		return nil, err
	}
	return parseLineMap(diff), nil
}

type blob struct {
	id   string // "" if there is none
	size int64
}

// findBlobs looks up names of the form COMMIT:PATH, which hold no line break.
func (g *gitProgram) findBlobs(ctx context.Context, repo gitCall, names []string) ([]blob, error) {
	listing, err := g.output(ctx, repo.with("cat-file", "--batch-check=%(objecttype) %(objectname) %(objectsize)").reading(names))
	blobs := make([]blob, len(names))
	for i, line := range strings.SplitN(listing, "\n", len(names)) {
		_, _ = fmt.Sscanf(line, "blob %s %d", &blobs[i].id, &blobs[i].size)
	}
	return blobs, err
}

// lineMap is the hunks of a diff without context, in order.
type lineMap []hunk

// hunk replaces the lines from start with others.
type hunk struct{ start, removed, added int }

func parseLineMap(diff string) lineMap {
	m := lineMap{}
	for line := range strings.Lines(diff) {
		if !strings.HasPrefix(line, "@@ -") {
			continue
		}
		// A count of one is left out, which makes Sscanf stop early.
		h := hunk{removed: 1, added: 1}
		before, after, _ := strings.Cut(line, " +")
		_, _ = fmt.Sscanf(before, "@@ -%d,%d", &h.start, &h.removed)
		_, _ = fmt.Sscanf(after, "%d,%d", new(int), &h.added)
		if h.removed == 0 {
			h.start++ // an empty range names the line before it
		}
		m = append(m, h)
	}
	return m
}

// shift returns how far the lines have moved, if no hunk touches them.
func (m lineMap) shift(first, last int) (by int, ok bool) {
	for _, h := range m {
		if last < h.start {
			break
		}
		if first < h.start+h.removed {
			return 0, false
		}
		by += h.added - h.removed
	}
	return by, true
}
