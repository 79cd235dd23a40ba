package checkout

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type ref struct{ name, id string }

// shownRefs holds branches and tags. The stash and other private refs are not under review.
var shownRefs = []string{"refs/heads", "refs/remotes", "refs/tags"}

func isShown(name string) bool {
	return slices.ContainsFunc(shownRefs, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
}

func (r *repository) readRefs(ctx context.Context) error {
	head, _ := readGitFile(filepath.Join(r.gitDir, "HEAD"))
	ids, err := r.refsInFiles(head)
	if err != nil {
		if ids, err = r.refsByGit(ctx); err != nil {
			return err
		}
	}
	r.head = ids["HEAD"]
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		if isShown(name) {
			r.refs = append(r.refs, ref{name, ids[name]})
		}
	}
	if head == "ref: refs/heads/.invalid\n" { // a reftable holds the real one
		head, _ = r.query(ctx, "symbolic-ref", "HEAD")
	}
	branch := strings.TrimSpace(strings.TrimPrefix(head, "ref:"))
	unborn := r.head == "" && strings.HasPrefix(branch, "refs/heads/")
	if unborn || slices.Contains(r.refs, ref{name: branch, id: r.head}) {
		r.branch = branch
	}
	return nil
}

// refsByGit returns the ids of HEAD and the refs, by name.
func (r *repository) refsByGit(ctx context.Context) (map[string]string, error) {
	listing, err := r.query(ctx, "show-ref", "--head")
	if err != nil && !foundNothing(err) {
		return nil, err
	}
	return parseRefList(listing)
}

// parseRefList reads lines of "ID NAME", and passes over the heading and the
// peeled tags of packed-refs.
func parseRefList(text string) (map[string]string, error) {
	ids := map[string]string{}
	for line := range strings.Lines(text) {
		if id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); isObjectID(id) {
			ids[name] = id
		} else if !strings.HasPrefix(line, "# pack-refs with:") && line[0] != '^' {
			return nil, errors.New("a ref is listed in an unknown form")
		}
	}
	return ids, nil
}

var errUnusualRefs = errors.New("only git can read these refs")

// refsInFiles is refsByGit for refs as a clone leaves them, and spares most runs
// a process. Whatever else it meets is an error, so that git decides.
func (r *repository) refsInFiles(head string) (map[string]string, error) {
	if r.config.get("core.repositoryformatversion") != "0" { // a later one may keep them elsewhere
		return nil, errUnusualRefs
	}
	// The loose ones come first, since git removes one only once it is packed.
	loose := map[string]string{"HEAD": head}
	for _, dir := range shownRefs {
		err := fs.WalkDir(os.DirFS(r.commonDir), dir, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case name == dir && isAbsent(err), err == nil && entry.IsDir():
				return nil
			case err != nil || !entry.Type().IsRegular():
				return errUnusualRefs
			}
			loose[name], err = readGitFile(filepath.Join(r.commonDir, name))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	packed, err := readGitFile(filepath.Join(r.commonDir, "packed-refs"))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	ids, err := parseRefList(packed)
	if err != nil {
		return nil, err
	}
	return resolveRefs(loose, ids)
}

// resolveRefs lays the contents of loose refs over the ids of the packed ones.
func resolveRefs(loose, ids map[string]string) (map[string]string, error) {
	for name, text := range loose {
		ids[name] = strings.TrimSuffix(text, "\n")
	}
	resolved := make(map[string]string, len(ids))
	for name, id := range ids {
		if name != "HEAD" && !isShown(name) {
			continue
		}
		if target, isSymbolic := strings.CutPrefix(id, "ref: "); isSymbolic && isShown(target) {
			id = ids[target]
		}
		if !isObjectID(id) || !isUsualRefName(name) {
			return nil, errUnusualRefs
		}
		resolved[name] = id
	}
	return resolved, nil
}

// isUsualRefName holds for only a part of the names that git allows.
func isUsualRefName(name string) bool {
	const usual = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_+#@./"
	return strings.Trim(name, usual) == "" &&
		!slices.ContainsFunc([]string{"..", "//", "/.", "./", ".lock/"}, func(odd string) bool { return strings.Contains(name+"/", odd) })
}
