package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	base, err := p.mergeBase(ctx, c.pr.Head)
	if err != nil {
		return nil, err
	}
	if _, err := c.listHead(ctx); err != nil { // git would try to diff a billion files
		return nil, err
	}
	return p.comparison(base, c.pr.Head).write(ctx, file)
}

// WriteSince writes what the pull request has changed since its head was
// earlier. What came in from the base branch, by a rebase or a merge, is left out.
func (c *Checkout) WriteSince(ctx context.Context, earlier, file string) (*Change, error) {
	if c.pr == nil || !isObjectID(earlier) {
		return nil, errors.New("there is no earlier commit of a pull request to compare with")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.listHead(ctx)
	if err != nil {
		return nil, err
	}
	oldBase, err := p.mergeBase(ctx, earlier)
	if err != nil {
		return nil, err
	}
	base, err := p.mergeBase(ctx, c.pr.Head)
	if err != nil {
		return nil, err
	}
	from := earlier
	if base != oldBase {
		// The tree has markers where there is a conflict, so the diff shows how it
		// was resolved. A git before 2.38 gives no tree, and the diff then shows more.
		merged, _ := p.output(ctx, "merge-tree", "--write-tree", "--no-messages", earlier, base)
		if tree, _, _ := strings.Cut(merged, "\n"); isObjectID(tree) {
			from = tree
		}
	}
	return p.comparison(from, c.pr.Head).write(ctx, file)
}

// comparison is two states of a tree, for git to compare.
type comparison struct {
	git      *gitProgram
	repo     gitCall
	command  string   // diff-tree or diff-index
	sides    []string // its arguments; the first is the old state
	workTree string   // the new state, for diff-index
}

func (p *privateRepo) comparison(from, to string) comparison {
	return comparison{git: p.git, repo: gitCall{gitDir: p.dir}, command: "diff-tree", sides: []string{from, to}}
}

// call leaves out the files given.
func (d comparison) call(without []rawChange, options ...string) gitCall {
	args := slices.Concat([]string{d.command, "-r", "--ignore-submodules=dirty"}, options, d.sides, []string{"--"})
	for _, f := range without {
		args = append(args, ":(exclude,literal)"+f.path)
	}
	return d.repo.with(args...)
}

// write has git take every file for text, and so leaves it to the content
// alone whether a file is shown. Those that git would need too much memory for
// only get a header.
func (d comparison) write(ctx context.Context, file string) (change *Change, err error) {
	large, err := d.largeFiles(ctx)
	if err != nil {
		return nil, err
	}
	var headers strings.Builder
	for _, f := range large {
		headers.WriteString(f.header())
	}
	err = d.git.run(ctx, d.call(large, "-p", "--text", "--find-renames"), func(r io.Reader) (err error) {
		change, err = WriteDiff(file, io.MultiReader(r, strings.NewReader(headers.String())))
		return err
	})
	if err != nil {
		return nil, err
	}
	change.Base = d.sides[0]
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
func (d comparison) largeFiles(ctx context.Context) ([]rawChange, error) {
	listing, err := d.git.output(ctx, d.call(nil, "-z", "--no-renames"))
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
	sizes, err := d.git.output(ctx, d.repo.with("cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer").reading(ids))
	large := map[string]bool{}
	for line := range strings.Lines(sizes) {
		id, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.ParseInt(size, 10, 64) // "missing" for an absent side or a submodule
		large[id] = n > maxDiffedFile
	}
	return slices.DeleteFunc(changes, func(f rawChange) bool {
		if d.workTree != "" && strings.Trim(f.newID, "0") == "" { // git has not read the file
			if info, err := os.Lstat(filepath.Join(d.workTree, f.path)); err == nil && info.Size() > maxDiffedFile {
				return false
			}
		}
		return !large[f.oldID] && !large[f.newID]
	}), err
}
