package checkout

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// included returns the checkout's files that the globs match. A glob that
// matches a directory matches all that is in it.
func (c *Checkout) included(ctx context.Context, globs []string) ([]string, error) {
	var all []string
	for _, given := range globs {
		glob := path.Clean(given)
		if !doublestar.ValidatePattern(glob) || path.IsAbs(glob) || slices.Contains(strings.Split(glob, "/"), "..") {
			return nil, fmt.Errorf("include: %q is not a glob of paths within the checkout, such as dist or **/*.pb.go", given)
		}
		if glob == "." {
			glob = "**"
		}
		files, err := c.walk(ctx, func(name string, isDir bool) bool {
			return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name) ||
				isDir && mayMatchBeneath(glob, name)
		})
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			c.notef("include: %q matches no file in %s", given, c.root)
		}
		all = append(all, files...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// mayMatchBeneath spares the walk the directories that glob cannot reach.
func mayMatchBeneath(glob, dir string) bool {
	parts := strings.Split(glob, "/")
	for i, name := range strings.Split(dir, "/") {
		if i < len(parts) && (parts[i] == "**" || strings.Contains(parts[i], "{")) {
			return true // either may span directories
		}
		if i == len(parts) || !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

// walk lists the wanted files in the wanted directories of the checkout.
// It yields only names: whoever opens them must not follow links.
func (c *Checkout) walk(ctx context.Context, wanted func(name string, isDir bool) bool) ([]string, error) {
	var files []string
	for pending := []string{""}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		hostDir := filepath.Join(c.root, filepath.FromSlash(pending[0]))
		entries, err := os.ReadDir(hostDir)
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		for _, entry := range entries {
			switch name := path.Join(pending[0], entry.Name()); {
			case entry.Name() == ".git" || !wanted(name, entry.IsDir()):
			case !entry.IsDir():
				files = append(files, name)
			case filepath.Join(hostDir, entry.Name()) != c.workDir:
				pending = append(pending, name)
			}
		}
		if len(files) > maxFiles {
			return nil, fmt.Errorf("%s holds more than %d files to review; choose a smaller directory", c.root, maxFiles)
		}
	}
	return files, context.Cause(ctx)
}
