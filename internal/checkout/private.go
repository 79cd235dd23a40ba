package checkout

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// privateRepo is a bare repository of our own making, where the pull request's
// commits are fetched, read and compared. Having no working tree and no index,
// it knows no attributes, so the pull request cannot steer a diff or a filter.
type privateRepo struct {
	git     *gitProgram
	dir     string
	pr      *PullRequest
	borrows bool            // the checkout's objects
	whole   bool            // whether the pull request's history is complete
	failed  error           // why the server is not asked again
	held    map[string]bool // commits known to be here
}

// privateRepo returns the private repository. The caller holds c.mu.
func (c *Checkout) privateRepo(ctx context.Context) (*privateRepo, error) {
	if c.private != nil {
		return c.private, nil
	}
	git, err := c.git()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.workDir, "git-")
	if err != nil {
		return nil, err
	}
	p := &privateRepo{git: git, dir: dir, pr: c.pr, held: map[string]bool{}}
	files := gitDirFiles{sha256: len(c.pr.Head) == 64, core: "\tbare = true\n"}
	if err := files.write(dir); err != nil {
		return nil, err
	}
	if r := c.local; r != nil && r.head != "" && !r.isPartial() && r.isSHA256() == files.sha256 {
		if err := p.borrow(ctx, r); err != nil {
			return nil, err
		}
	}
	c.private = p
	return p, nil
}

// borrow makes the objects of r available, so that less need be fetched, unless
// r is a clone of some other repository, which the agent should not see.
func (p *privateRepo) borrow(ctx context.Context, r *repository) error {
	objects, err := r.objectDirs()
	if err != nil {
		return err
	}
	shallow, err := readShallow(r.commonDir)
	if err != nil {
		return err
	}
	alternates := filepath.Join(p.dir, "objects", "info", "alternates")
	if err := writeReadable(alternates, lines(objects[:1])); err != nil {
		return err
	}
	missing, err := p.missing(ctx, p.pr.Head, p.pr.Base)
	if err != nil {
		return err
	}
	if len(p.held) == 0 && len(missing) > 0 && !r.isCloneOf(p.pr.CloneURL) {
		return os.Remove(alternates)
	}
	p.borrows, p.whole = true, len(shallow) == 0
	if p.whole {
		return nil
	}
	return writeReadable(filepath.Join(p.dir, "shallow"), lines(shallow))
}

func (r *repository) isCloneOf(url string) bool {
	bare := func(url string) string {
		return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git"))
	}
	return url != "" && bare(r.config.get("remote.origin.url")) == bare(url)
}

func (p *privateRepo) output(ctx context.Context, args ...string) (string, error) {
	return p.git.output(ctx, gitCall{gitDir: p.dir, args: args})
}

// missing returns those of the commits that are not here.
func (p *privateRepo) missing(ctx context.Context, commits ...string) ([]string, error) {
	isHeld := func(id string) bool { return p.held[id] }
	if commits = slices.DeleteFunc(slices.Clone(commits), isHeld); len(commits) == 0 {
		return nil, nil
	}
	listing, err := p.git.output(ctx, gitCall{gitDir: p.dir, args: []string{"cat-file", "--batch-check"}, stdin: string(lines(commits))})
	for line := range strings.Lines(listing) {
		if id, rest, _ := strings.Cut(line, " "); strings.HasPrefix(rest, "commit ") {
			p.held[id] = true
		}
	}
	return slices.DeleteFunc(commits, isHeld), err
}

// need fetches those of the commits that are not here.
func (p *privateRepo) need(ctx context.Context, commits ...string) error {
	missing, err := p.missing(ctx, commits...)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := p.fetch(ctx, 1, missing); err != nil {
		return err
	}
	if missing, err = p.missing(ctx, missing...); err == nil && len(missing) > 0 {
		return fmt.Errorf("%s is not a commit", missing[0])
	}
	return err
}

// The depths to which history is fetched in search of the merge base.
const (
	firstDepth = 16
	fullDepth  = 1<<31 - 1 // what git itself takes for all of it
)

// mergeBase fetches ever more history until head's merge base is certain.
func (p *privateRepo) mergeBase(ctx context.Context, head string) (string, error) {
	commits := []string{p.pr.Base, head}
	for _, depth := range []int{firstDepth, 8 * firstDepth, 64 * firstDepth, fullDepth} {
		if base, err := p.certainMergeBase(ctx, head); base != "" || err != nil {
			return base, err
		}
		if err := p.fetch(ctx, depth, commits); err != nil {
			return "", err
		}
	}
	base, err := p.certainMergeBase(ctx, head)
	if base == "" && err == nil {
		err = fmt.Errorf("the commits %.12s and %.12s have no history in common", p.pr.Base, head)
	}
	return base, err
}

// certainMergeBase returns "" if more history could change the answer. A
// shallow history can show a common ancestor and still hide a nearer one, so
// none of the commits since the ancestor may be one at which history is cut.
func (p *privateRepo) certainMergeBase(ctx context.Context, head string) (string, error) {
	if missing, err := p.missing(ctx, p.pr.Base, head); err != nil || len(missing) > 0 {
		return "", err
	}
	base, err := p.output(ctx, "merge-base", p.pr.Base, head)
	if foundNothing(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	base = strings.TrimSpace(base)
	shallow, err := readShallow(p.dir)
	if err != nil || len(shallow) == 0 {
		return base, err
	}
	since, err := p.output(ctx, "rev-list", p.pr.Base, head, "^"+base)
	slices.Sort(shallow)
	for id := range strings.FieldsSeq(since) {
		if _, cut := slices.BinarySearch(shallow, id); cut {
			return "", err
		}
	}
	return base, err
}

// historyTime bounds the fetch of history that only log and blame need.
const historyTime = 2 * time.Minute

// fetchHistory fetches all that comes before the commits, if any is missing.
func (p *privateRepo) fetchHistory(ctx context.Context, commits []string) error {
	shallow, err := readShallow(p.dir)
	if err != nil {
		return err
	}
	missing, err := p.missing(ctx, commits...)
	if err != nil || len(missing)+len(shallow) == 0 {
		return err
	}
	if len(missing) == 0 {
		reached, err := p.git.commits(ctx, p.dir, commits)
		if err != nil || !slices.ContainsFunc(shallow, func(id string) bool { return reached[id] }) {
			return err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, historyTime, fmt.Errorf("it took more than %v", historyTime))
	defer cancel()
	if err := p.fetch(ctx, fullDepth, commits); err != nil {
		_ = os.Remove(filepath.Join(p.dir, "shallow.lock")) // that a killed git leaves
		return err
	}
	p.whole = true
	return nil
}

// read runs git and returns at most limit bytes of what, its output.
func (p *privateRepo) read(ctx context.Context, what string, limit int64, call gitCall) (data []byte, err error) {
	call.gitDir = p.dir
	err = p.git.run(ctx, call, func(r io.Reader) (err error) {
		data, err = readAtMost(r, limit, what)
		return err
	})
	return data, err
}

func lines(items []string) []byte { return []byte(strings.Join(items, "\n") + "\n") }
