package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// defaultBranches are where work is usually merged.
var defaultBranches = []string{
	"refs/remotes/upstream/HEAD", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
	"refs/heads/main", "refs/heads/master",
}

// FindBase chooses where the change starts when there is no pull request: where
// HEAD left the given revision or, for "", the default branch. It reports
// whether there is such a commit. Call it before [History.Pack].
func (c *Checkout) FindBase(ctx context.Context, revision string) (found bool, err error) {
	if revision == "" && c.Commit == "" {
		return false, nil
	} else if c.Commit == "" {
		return false, fmt.Errorf("%s has no commit to compare with; leave the setting out", c.root)
	}
	var others []string
	if revision != "" {
		id, err := c.local.query(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
		if others = strings.Fields(id); err != nil || len(others) != 1 || !isObjectID(others[0]) {
			return false, errors.New("the checkout has no such branch, tag or commit; fetch it first")
		}
	} else if others = c.local.defaultBranchTips(); len(others) == 0 {
		return false, nil
	}
	base, err := c.local.query(ctx, append([]string{"merge-base", c.Commit}, others...)...)
	switch {
	case foundNothing(err) && revision != "":
		return false, errors.New(`it has no history in common with HEAD; in a shallow clone, run "git fetch --unshallow"`)
	case foundNothing(err):
		return false, nil
	case err != nil:
		return false, err
	}
	if base = strings.TrimSpace(base); base != c.Commit || revision != "" {
		c.localBase = base
	}
	return c.localBase != "", nil
}

// defaultBranchTips returns nothing if HEAD is at one of them, and so has
// nothing of its own.
func (r *repository) defaultBranchTips() (ids []string) {
	for _, branch := range r.refs {
		if slices.Contains(defaultBranches, branch.name) && branch.name != r.branch {
			ids = append(ids, branch.id)
		}
	}
	// On main, a master that was left behind is no base.
	if slices.Contains(defaultBranches, r.branch) {
		ids = slices.DeleteFunc(ids, func(id string) bool {
			return !slices.ContainsFunc(r.refs, func(b ref) bool { return b.id == id && strings.HasPrefix(b.name, "refs/remotes/") })
		})
	}
	if slices.Contains(ids, r.head) {
		return nil
	}
	return ids
}

// WriteLocalDiff writes the change from the base to tree, which WriteGit has
// made a repository of. Where FindBase found none, the change is the uncommitted
// work or else the last commit. Outside a repository it is nil.
func (c *Checkout) WriteLocalDiff(ctx context.Context, h *History, tree, file string) (change *Change, err error) {
	if c.local == nil {
		return nil, nil
	}
	// This .git is of our making, and configures no filter for attributes to name.
	gitDir := filepath.Join(tree, ".git")
	repo := gitCall{gitDir: gitDir, env: []string{"GIT_WORK_TREE=" + tree, "GIT_OBJECT_DIRECTORY=" + h.repos[0].objects}}
	bases, err := c.localBases(ctx, h.git, repo)
	if err != nil {
		return nil, err
	}
	for i, base := range bases {
		d := comparison{git: h.git, repo: repo, command: "diff-index", sides: []string{base}, workTree: tree}
		if change, err = d.write(ctx, file); err != nil {
			return nil, fmt.Errorf("making the diff: %w", err)
		}
		if len(change.Files) > 0 || i == len(bases)-1 {
			break
		}
		if err := os.Remove(file); err != nil {
			return nil, err
		}
	}
	return change, os.WriteFile(filepath.Join(gitDir, "info", "attributes"), attributes(change.shownAsText()), 0o644)
}

// localBases returns what to compare with, until there is a difference.
func (c *Checkout) localBases(ctx context.Context, git *gitProgram, repo gitCall) ([]string, error) {
	if c.localBase != "" {
		return []string{c.localBase}, nil
	}
	var bases []string
	if c.Commit != "" {
		commits, err := git.output(ctx, repo.with("rev-list", "--first-parent", "--max-count=2", c.Commit))
		if bases = strings.Fields(commits); err != nil || len(bases) == 2 {
			return bases, err
		}
	}
	emptyTree, err := git.output(ctx, repo.with("hash-object", "-t", "tree", "--stdin"))
	return append(bases, strings.TrimSpace(emptyTree)), err
}
