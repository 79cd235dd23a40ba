package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// WriteDiff writes the pull request's changes since its merge base to a new
// file, and fetches as much history as that takes.
func (c *Checkout) WriteDiff(ctx context.Context, file string) (*Change, error) {
	if c.pr == nil {
		return nil, errors.New("there is no pull request to diff")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.privateRepo(ctx)
	if err != nil {
		return nil, err
	}
	base, err := p.mergeBase(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.listHead(ctx); err != nil { // git would try to diff a billion files
		return nil, err
	}
	return p.writeDiff(ctx, file, base, c.pr.Head)
}

// writeDiff has git take every file for text, and so leaves it to the content
// alone whether a file is shown. Those that git would need too much memory for
// only get a header.
func (p *privateRepo) writeDiff(ctx context.Context, file, from, to string) (change *Change, err error) {
	large, err := p.largeFiles(ctx, from, to)
	if err != nil {
		return nil, err
	}
	call := gitCall{gitDir: p.dir, args: []string{"diff-tree", "-r", "-p", "--text", "--find-renames", from, to, "--"}}
	var headers strings.Builder
	for _, f := range large {
		call.args = append(call.args, ":(exclude,literal)"+f.path)
		headers.WriteString(f.header())
	}
	err = p.git.run(ctx, call, func(r io.Reader) (err error) {
		change, err = WriteDiff(file, io.MultiReader(r, strings.NewReader(headers.String())))
		return err
	})
	if err != nil {
		return nil, err
	}
	change.Base = from
	return change, nil
}

// rawChange is a record of git's --raw output.
type rawChange struct {
	path             string
	oldMode, newMode string
	oldID, newID     string
	status           string
}

// parseRawChanges reads ":MODE MODE ID ID STATUS\0PATH\0", without renames.
func parseRawChanges(listing string) (changes []rawChange, err error) {
	for record := range slices.Chunk(strings.Split(listing, "\x00"), 2) {
		fields := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) == 2 && len(fields) == 5 {
			changes = append(changes, rawChange{record[1], fields[0], fields[1], fields[2], fields[3], fields[4]})
		} else if record[0] != "" {
			return nil, errors.New("git printed a change in an unknown form")
		}
	}
	return changes, nil
}

// header stands in for the diff of a file that is too large.
func (f rawChange) header() string {
	header := fmt.Sprintf("diff --git %s %s\n", quotePath("a/"+f.path), quotePath("b/"+f.path))
	switch f.status {
	case "A":
		header += "new file mode " + f.newMode + "\n"
	case "D":
		header += "deleted file mode " + f.oldMode + "\n"
	}
	return header + fmt.Sprintf("index %.7s..%.7s\n", f.oldID, f.newID) + tooLargeLine
}

// largeFiles returns the changed files of which a side is over maxDiffedFile.
func (p *privateRepo) largeFiles(ctx context.Context, from, to string) ([]rawChange, error) {
	listing, err := p.output(ctx, "diff-tree", "-r", "-z", "--no-renames", from, to)
	if err != nil {
		return nil, err
	}
	changes, err := parseRawChanges(listing)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	var ids []string
	for _, f := range changes {
		ids = append(ids, f.oldID, f.newID)
	}
	sizes, err := p.git.output(ctx, gitCall{gitDir: p.dir, args: []string{"cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer"}, stdin: string(lines(ids))})
	large := map[string]bool{}
	for line := range strings.Lines(sizes) {
		id, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.ParseInt(size, 10, 64) // "missing" for an absent side or a submodule
		large[id] = n > maxDiffedFile
	}
	return slices.DeleteFunc(changes, func(f rawChange) bool { return !large[f.oldID] && !large[f.newID] }), err
}
