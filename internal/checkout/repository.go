package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// repository is what was read of the user's checkout, or of a submodule in it.
type repository struct {
	location
	git    *gitProgram
	config config

	head      string // a commit, or "" before the first
	branch    string // the ref that HEAD names, or "" if it is detached
	refs      []ref
	index     []indexEntry
	indexTime time.Time

	submodules map[string]*repository // by path; those that are checked out
}

func openRepository(ctx context.Context, git *gitProgram, at location) (_ *repository, err error) {
	r := &repository{location: at, git: git}
	if r.config, err = at.ownConfig(); err == nil {
		err = r.readIndex(ctx)
	}
	if err == nil {
		err = r.readRefs(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the repository %s: %w", at.root, err)
	}
	return r, nil
}

// query runs git under the checkout's own configuration. Use it only for
// commands that read neither the working tree nor attributes, and so run no
// filter or diff driver.
func (r *repository) query(ctx context.Context, args ...string) (string, error) {
	return r.git.output(ctx, gitCall{gitDir: r.gitDir, args: args, env: []string{"GIT_WORK_TREE=" + r.root}})
}

func (r *repository) readIndex(ctx context.Context) (err error) {
	name := filepath.Join(r.gitDir, "index")
	if info, err := os.Stat(name); err == nil {
		r.indexTime = info.ModTime()
	}
	content, _ := readGitFile(name) // if that fails, git says why
	if r.index, err = decodeIndex([]byte(content)); err != nil {
		r.index, err = r.indexByGit(ctx)
	}
	return err
}

func (r *repository) indexByGit(ctx context.Context) ([]indexEntry, error) {
	listing, err := r.query(ctx, "ls-files", "-z", "--full-name", "--stage", "--debug", "--", ":/")
	if err != nil {
		return nil, err
	}
	return parseIndexListing(listing)
}

// parents reads the commit itself, since a shallow clone hides them from a log.
func (r *repository) parents(ctx context.Context, commit string) ([]string, error) {
	text, err := r.query(ctx, "cat-file", "commit", commit)
	header, _, _ := strings.Cut(text, "\n\n")
	var parents []string
	for line := range strings.SplitSeq(header, "\n") {
		if id, ok := strings.CutPrefix(line, "parent "); ok {
			parents = append(parents, id)
		}
	}
	return parents, err
}

const maxSubmoduleDepth = 16

// files lists what r tracks, and opens its submodules to list theirs.
func (r *repository) files(ctx context.Context, depth int) ([]string, error) {
	paths := make([]string, 0, len(r.index))
	r.submodules = map[string]*repository{}
	for _, e := range r.index {
		if e.mode != modeSubmodule {
			paths = append(paths, e.path)
			continue
		}
		at, found, err := locateSubmodule(r.root, e.path)
		if err != nil {
			return nil, err
		}
		if !found || !r.hasSubmodule(e.path, at) {
			continue
		}
		if depth == maxSubmoduleDepth {
			return nil, fmt.Errorf("submodules are nested more than %d deep at %s", maxSubmoduleDepth, at.root)
		}
		sub, err := openRepository(ctx, r.git, at)
		if err != nil {
			return nil, err
		}
		inner, err := sub.files(ctx, depth+1)
		if err != nil {
			return nil, err
		}
		for _, path := range inner {
			paths = append(paths, e.path+"/"+path)
		}
		r.submodules[e.path] = sub
	}
	return slices.Compact(paths), nil // a conflict has an entry for each side
}

// hasSubmodule reports whether git itself put the repository at path. A pull
// request can lay a gitlink over any other that the job keeps in the checkout.
func (r *repository) hasSubmodule(path string, at location) bool {
	if _, inside := relativeTo(resolveFrom(r.gitDir, "modules"), at.commonDir); inside {
		return true
	}
	embedded := resolveFrom(at.commonDir, ".") == filepath.Join(at.root, ".git")
	return embedded && r.config.get("submodule."+path+".url") != ""
}

// isPartial reports whether the repository may have a commit but not its files.
func (r *repository) isPartial() bool {
	return slices.ContainsFunc(r.config, func(s setting) bool {
		_, _, name := s.parts()
		return name == "partialclone" || name == "promisor"
	})
}

func (r *repository) isSHA256() bool { return r.config.get("extensions.objectformat") == "sha256" }

// readShallow returns the commits at which a repository's history is cut.
func readShallow(gitDir string) ([]string, error) {
	text, err := readGitFile(filepath.Join(gitDir, "shallow"))
	if isAbsent(err) {
		return nil, nil
	}
	return slices.DeleteFunc(strings.Fields(text), func(s string) bool { return !isObjectID(s) }), err
}

// objectDirs returns the repository's directory of objects, and then those that
// it borrows from. Each must be the objects of some repository, and not any
// directory that a file in .git points to.
func (r *repository) objectDirs() ([]string, error) {
	dirs := []string{resolveFrom(r.commonDir, "objects")}
	for i := 0; i < len(dirs); i++ {
		if _, err := os.Lstat(filepath.Join(dirs[i], "..", "HEAD")); err != nil || filepath.Base(dirs[i]) != "objects" {
			return nil, fmt.Errorf("%s takes objects from %q, which is not the objects directory of a repository; clone it afresh", r.root, dirs[i])
		}
		alternates, _ := readGitFile(filepath.Join(dirs[i], "info", "alternates"))
		for line := range strings.SplitSeq(alternates, "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			dir := resolveFrom(dirs[i], line)
			if _, err := os.Stat(dir); err == nil && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs, nil
}
