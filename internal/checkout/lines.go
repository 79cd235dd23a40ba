package checkout

import (
	"context"
	"fmt"
	"strings"
)

// HeadLine turns a line of a file in the tree under review into the same line
// in the pull request's head. They differ only if the tree is the merge commit;
// ok is false for a line that the head does not have.
func (c *Checkout) HeadLine(ctx context.Context, path string, line int) (headLine int, ok bool, err error) {
	if c.pr == nil || c.Commit == c.pr.Head {
		return line, true, nil
	}
	if checkTreePath(path) != nil || strings.ContainsAny(path, "\x00\r\n") {
		return 0, false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	lines, known := c.lineMaps[path]
	if !known {
		if lines, err = c.compareWithHead(ctx, path); err != nil {
			return 0, false, err
		}
		c.lineMaps[path] = lines
	}
	if lines == nil {
		return 0, false, nil
	}
	headLine, ok = lines.find(line)
	return headLine, ok, nil
}

// compareWithHead returns nil if the merge commit or the head lacks the file.
func (c *Checkout) compareWithHead(ctx context.Context, path string) (lineMap, error) {
	p, err := c.privateRepo(ctx)
	if err == nil {
		err = p.need(ctx, c.Commit, c.pr.Head)
	}
	if err != nil {
		return nil, err
	}
	both := lines([]string{c.Commit + ":" + path, c.pr.Head + ":" + path})
	listing, err := p.git.output(ctx, gitCall{gitDir: p.dir, args: []string{"cat-file", "--batch-check=%(objecttype) %(objectname)"}, stdin: string(both)})
	found := strings.Fields(listing)
	if err != nil || len(found) != 4 || found[0] != "blob" || found[2] != "blob" {
		return nil, err
	}
	if found[1] == found[3] {
		return lineMap{}, nil
	}
	diff, err := p.output(ctx, "diff", "--text", "--unified=0", found[1], found[3])
	if err != nil {
		return nil, err
	}
	return parseLineMap(diff), nil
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

func (m lineMap) find(line int) (int, bool) {
	shift := 0
	for _, h := range m {
		if line < h.start {
			break
		}
		if line < h.start+h.removed {
			return 0, false
		}
		shift += h.added - h.removed
	}
	return line + shift, true
}
