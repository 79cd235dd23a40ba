package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// History is the part of git's objects that a sandbox may see: a copy of those
// that its refs reach. The checkout's own directory also holds the stash, the
// reflog's commits and whatever was once staged.
type History struct {
	// Mounts are the directories of objects, to show read-only. They exist from the start.
	Mounts []Mount
	// Notes tell the user, after Pack, of whatever may surprise them.
	Notes []string

	from    *Checkout // nil for a plain directory
	dir     string
	objects Mount // holds a numbered directory for each of repos
	repos   []*shownRepo
	git     *gitProgram
	cut     bool
}

// shownRepo is a repository as the sandbox gets it.
type shownRepo struct {
	dir     string      // slash-separated, within the tree
	files   gitDirFiles // its alternates are host paths
	index   []indexEntry
	source  *repository // nil if the files were laid out from a commit
	partial bool        // the alternates may lack some of what the refs reach

	objects string
	packed  idSet
	loose   []string
}

// Mount shows a host directory at a path in the sandbox.
type Mount struct{ Source, Target string }

// NewHistory makes dir, for a history whose objects a sandbox is to see at
// mountAt or, if that is "", at their host path. A plain directory has none.
func (c *Checkout) NewHistory(dir, mountAt string) (*History, error) {
	if c.local == nil && !c.laidOut {
		return new(History), nil
	}
	shown := filepath.Join(dir, "shown")
	objects := Mount{shown, cmp.Or(mountAt, shown)}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return &History{Mounts: []Mount{objects}, from: c, dir: dir, objects: objects}, mkdirReadable(shown)
}

// Pack copies the history of the tree and of its submodules. Call it after Files, and
// after WriteDiff for a pull request's commits to be there as pull/base and pull/head.
func (h *History) Pack(ctx context.Context) error {
	c := h.from
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	git, err := c.git()
	if err != nil {
		return err
	}
	var historyErr error
	if c.private != nil {
		if historyErr = c.fetchHistory(ctx); historyErr != nil {
			h.Notes = append(h.Notes, fmt.Sprintf("git's history is cut short, as it could not be fetched (%v); check out with fetch-depth: 0", historyErr))
		}
	}
	if h.repos, err = c.shownRepos(ctx); err != nil {
		return err
	}
	if top := &h.repos[0].files; c.private != nil && historyErr == nil { // a merge commit's parents are here now
		top.shallow = slices.DeleteFunc(top.shallow, func(id string) bool { return id == c.Commit })
	}
	h.git, h.cut = git, historyErr != nil || c.pr == nil && len(h.repos[0].files.shallow) > 0
	for i, r := range h.repos {
		r.objects = filepath.Join(h.objects.Source, strconv.Itoa(i))
		p := packer{shownRepo: r, git: git, gitDir: filepath.Join(h.dir, strconv.Itoa(i)), forPull: c.pr != nil}
		if err := p.pack(ctx); err != nil {
			return fmt.Errorf(`copying the history of %s: %w; "git fsck" tells whether the repository is sound`, filepath.Join(c.root, r.dir), err)
		}
		h.Notes = append(h.Notes, p.notes...)
	}
	return nil
}

// fetchHistory fetches all that comes before the pull request's commits, and
// before the merge commit if that is checked out.
func (c *Checkout) fetchHistory(ctx context.Context) error {
	commits := []string{c.pr.Base, c.pr.Head}
	if c.Commit != c.pr.Head {
		parents, err := c.local.parents(ctx, c.Commit)
		if err != nil {
			return err
		}
		commits = append(commits, parents...)
	}
	if err := c.private.fetchHistory(ctx, commits); err != nil {
		return err
	}
	_, err := c.private.missing(ctx, commits...) // which notes those that are held
	return err
}

// shownRepos returns the tree's repository, and then its submodules.
func (c *Checkout) shownRepos(ctx context.Context) (repos []*shownRepo, err error) {
	repos = []*shownRepo{{}}
	if !c.laidOut || c.private.borrows {
		if repos, err = c.local.shown(""); err != nil {
			return nil, err
		}
	}
	top := repos[0]
	if c.laidOut {
		top.files.head, top.files.sha256, top.files.core = c.Commit, len(c.Commit) == 64, ""
		top.index, top.source, repos = c.head, nil, repos[:1]
	}
	if c.private != nil {
		err = c.private.addTo(ctx, top)
	} else if c.localBase != "" {
		top.files.setRef(baseRef, c.localBase)
		top.files.setRef(headRef, c.Commit)
	}
	return repos, err
}

// shown returns r, which lies at dir in the tree, and then its submodules.
func (r *repository) shown(dir string) ([]*shownRepo, error) {
	files := gitDirFiles{head: r.head, refs: slices.Clone(r.refs), sha256: r.isSHA256()}
	if r.branch != "" {
		files.head = "ref: " + r.branch
	}
	// These say how the working tree was written, and git misreads it without them.
	for _, name := range []string{"autocrlf", "eol", "filemode", "symlinks"} {
		if value := strings.ToLower(r.config.get("core." + name)); slices.Contains([]string{"true", "false", "input", "lf", "crlf"}, value) {
			files.core += "\t" + name + " = " + value + "\n"
		}
	}
	var err error
	if files.alternates, err = r.objectDirs(); err != nil {
		return nil, err
	}
	if files.shallow, err = readShallow(r.commonDir); err != nil {
		return nil, err
	}
	all := []*shownRepo{{dir: dir, files: files, index: r.index, source: r, partial: r.isPartial()}}
	for _, name := range slices.Sorted(maps.Keys(r.submodules)) {
		inner, err := r.submodules[name].shown(path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		all = append(all, inner...)
	}
	return all, nil
}

// The refs that name the ends of the change.
const (
	baseRef = "refs/remotes/pull/base"
	headRef = "refs/remotes/pull/head"
)

func (f *gitDirFiles) setRef(name, id string) {
	f.refs = append(slices.DeleteFunc(f.refs, func(old ref) bool { return old.name == name }), ref{name, id})
}

// addTo gives r the pull request's commits, as far as they were fetched.
func (p *privateRepo) addTo(ctx context.Context, r *shownRepo) error {
	files := &r.files
	files.alternates = append(files.alternates, filepath.Join(p.dir, "objects"))
	var tips []string
	for _, pull := range []ref{{baseRef, p.pr.Base}, {headRef, p.pr.Head}} {
		if p.held[pull.id] {
			files.setRef(pull.name, pull.id)
			tips = append(tips, pull.id)
		}
	}
	if p.borrows {
		files.shallow = nil // p began with these, and may have deepened them
	} else if len(files.shallow) > 0 {
		fetched, err := p.git.commits(ctx, p.dir, tips)
		if err != nil {
			return err
		}
		files.shallow = slices.DeleteFunc(files.shallow, func(id string) bool { return fetched[id] })
	}
	shallow, err := readShallow(p.dir)
	files.shallow = append(files.shallow, shallow...)
	return err
}

// commits returns the set that rev-list gives for the revisions.
func (g *gitProgram) commits(ctx context.Context, gitDir string, revisions []string) (map[string]bool, error) {
	listing, err := g.output(ctx, gitCall{gitDir: gitDir, args: []string{"rev-list", "--stdin"}, stdin: string(lines(revisions))})
	set := map[string]bool{}
	for id := range strings.FieldsSeq(listing) {
		set[id] = true
	}
	return set, err
}
