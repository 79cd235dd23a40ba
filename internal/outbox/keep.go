package outbox

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Keep checks, as artifacts, the files of a workspace that match one of the
// globs and are new. No process may be left that can change the workspace.
func (c Checker) Keep(ctx context.Context, workspace *os.Root, globs []string, isNew func(name string) bool) (*Review, error) {
	in := c.newInspection(ctx)
	files := &collector{inspection: in, root: workspace, entries: maxEntries, room: maxArtifactTotal, isDir: map[string]bool{}}
	seen := map[string]bool{}
	for _, glob := range globs {
		matched := false
		for name := range matches(ctx, workspace, glob) {
			if !isNew(name) {
				continue
			}
			if matched = true; seen[name] {
				continue
			}
			if seen[name] = true; len(seen) > maxEntries {
				in.omit("the rest of "+glob, "keep brings out at most %d files; pack them into one archive", maxEntries)
				break
			}
			if err := files.collectAs(name, name); err != nil {
				in.omit(name, "%v", err)
			}
		}
		if !matched {
			in.omit(glob, "this glob of keep matches no new file")
		}
	}
	in.fail(ctx.Err())
	if err := in.finish(); err != nil {
		return nil, fmt.Errorf("keep: %w", err)
	}
	return &Review{checker: c, artifacts: files.found, masks: in.masks, omissions: in.omissions}, nil
}

// Artifacts returns the redacted files, by their slash-separated names.
func (r *Review) Artifacts() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, a := range r.artifacts {
			if !yield(a.name.String(), a.data) {
				return
			}
		}
	}
}

// matches lists what a glob names, or holds if it names a directory. It follows
// no link. A name that begins with a dot, as those of tools' settings do, has
// to be spelled with its dot.
func matches(ctx context.Context, root *os.Root, glob string) iter.Seq[string] {
	base, _ := doublestar.SplitPattern(glob)
	parts := strings.Split(glob, "/")
	isSpelled := func(name string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return part[0] == '.' && doublestar.MatchUnvalidated(part, name) })
	}
	return func(yield func(string) bool) {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error { // what cannot be read is not kept
			onTheWay := name == "." || base == "." || strings.HasPrefix(base+"/", name+"/") || strings.HasPrefix(name, base+"/")
			wanted := onTheWay && len(name) < maxPathBytes && (name == "." || path.Base(name)[0] != '.' || isSpelled(path.Base(name)))
			switch {
			case ctx.Err() != nil:
				return fs.SkipAll
			case err != nil:
			case entry.IsDir() && !wanted:
				return fs.SkipDir
			case entry.IsDir() || !wanted:
			case (doublestar.MatchUnvalidated(glob, name) || strings.HasPrefix(name, glob+"/")) && !yield(name):
				return fs.SkipAll
			}
			return nil
		})
	}
}
