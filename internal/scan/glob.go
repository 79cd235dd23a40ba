package scan

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Glob is a pattern for paths, in which ** stands for any number of directories.
type Glob struct {
	Dir     string // the part before the first wildcard
	pattern string
}

// IsGlob reports whether text has a wildcard.
func IsGlob(text string) bool { return strings.ContainsAny(text, "*?[{") }

// ParseGlob checks a pattern.
func ParseGlob(text string) (Glob, error) {
	dir, pattern := doublestar.SplitPattern(path.Clean(filepath.ToSlash(text)))
	if !doublestar.ValidatePattern(pattern) {
		return Glob{}, fmt.Errorf("%q is not a valid glob; close its brackets, or put a backslash before them", text)
	}
	return Glob{filepath.FromSlash(dir), pattern}, nil
}

// AnyCovers reports whether a glob matches the file at name, or a directory above it.
func AnyCovers(globs []Glob, name string) bool {
	return slices.ContainsFunc(globs, func(g Glob) bool {
		dir, _ := filepath.Abs(g.Dir)
		name, _ := filepath.Abs(name)
		beneath, err := filepath.Rel(dir, name)
		return err == nil && filepath.IsLocal(beneath) && g.covers(beneath)
	})
}

func (g Glob) covers(name string) bool {
	for name = filepath.ToSlash(name); name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(g.pattern, name) {
			return true
		}
	}
	return false
}

// mayLeadThrough reports whether a match could lie beneath dir.
func (g Glob) mayLeadThrough(dir string) bool {
	parts := strings.Split(g.pattern, "/")
	for i, name := range strings.Split(filepath.ToSlash(dir), "/") {
		if i == len(parts) || parts[i] == "**" || strings.Contains(parts[i], "{") {
			return true
		} else if !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

// Walk yields the files that g covers and none of except does, named beneath
// g.Dir. As in a directory, no link that a wildcard comes upon is followed.
func (g Glob) Walk(except []Glob) Inputs {
	return walkDir(g.Dir, func(name string, isDir bool) bool {
		wanted := g.covers(name) || isDir && g.mayLeadThrough(name)
		return wanted && !AnyCovers(except, filepath.Join(g.Dir, name))
	})
}

// Exactly returns the Glob that matches name alone.
func Exactly(name string) Glob {
	var pattern strings.Builder
	for _, r := range filepath.Base(name) {
		if strings.ContainsRune(`*?[]{}\`, r) {
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(r)
	}
	return Glob{filepath.Dir(name), pattern.String()}
}
