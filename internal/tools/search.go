package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxMatchLine bounds a line in the output of search, where one minified file
// could crowd out all others.
const maxMatchLine = 500

// errEnough ends a search whose output is full.
var errEnough = errors.New("[there are more matches; narrow the pattern or the path]")

type search struct {
	files   *files
	pattern *regexp.Regexp
	out     strings.Builder
	skipped int
}

func (s *Server) search(ctx context.Context, vs values) (string, error) {
	pattern, err := regexp.Compile(vs["pattern"])
	if err != nil {
		return "", fmt.Errorf("pattern must be in RE2 syntax: %w", err)
	}
	top, _, err := s.files.resolve(vs["path"])
	if err != nil {
		return "", err
	}
	info, err := s.files.root.Lstat(top)
	if err != nil {
		return "", plain(vs["path"], err)
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	q := search{files: s.files, pattern: pattern}
	if err := q.walk(ctx, top, info.Mode().Type()); errors.Is(err, errEnough) {
		q.out.WriteString(err.Error() + "\n")
	} else if err != nil {
		return "", err
	}
	if q.skipped > 0 {
		fmt.Fprintf(&q.out, "[too large or unreadable, and not searched: %d]\n", q.skipped)
	}
	return cmp.Or(q.out.String(), "[no matches]"), nil
}

// walk follows no link, and leaves out git's own files.
func (q *search) walk(ctx context.Context, name string, kind fs.FileMode) error {
	switch {
	case kind.IsRegular():
		return q.file(ctx, name)
	case !kind.IsDir():
		return nil
	}
	entries, err := q.files.entries(name)
	if err != nil || len(name) > maxPathLength {
		q.skipped++
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != ".git" {
			if err := q.walk(ctx, path.Join(name, entry.Name()), entry.Type()); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (q *search) file(ctx context.Context, name string) error {
	data, info, err := q.files.readResolved(name)
	if err != nil {
		q.skipped++
		return nil
	}
	text, _ := asText(data)
	number, matched := 0, false
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimRight(line, "\r\n"); !q.pattern.MatchString(line) {
			continue
		}
		if q.out.Len() > maxOutput {
			return errEnough
		}
		fmt.Fprintf(&q.out, "%s:%d:%s\n", printable(name), number, shorten(line, maxMatchLine))
		if !matched {
			matched = true
			q.files.rememberExcerpt(name, stamp{name, info, sha256.Sum256(data)})
		}
	}
	return ctx.Err()
}

// entries lists a directory by name. Unlike fs.ReadDir, it takes paths that are not UTF-8.
func (f *files) entries(dir string) ([]fs.DirEntry, error) {
	file, err := f.root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
