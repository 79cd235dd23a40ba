package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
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

// viewer is the workspace as the confined child sees it, during one call.
type viewer struct {
	files
	showed []string
}

func (v *viewer) readFile(vs values) (string, error) {
	name, first, last := vs["path"], vs.number("start_line", 1), vs.number("end_line", math.MaxInt)
	if first > last {
		return "", errors.New("end_line must not be less than start_line")
	}
	data, _, err := v.read(name)
	if err != nil {
		return "", err
	}
	out := fmt.Sprintf("[a binary file of %d bytes]", len(data))
	if text, ok := asText(data); ok {
		if out, err = page(text, first, last, true); err != nil {
			return "", err
		}
	}
	v.showed = []string{name}
	return out, nil
}

func (v *viewer) list(vs values) (string, error) {
	dir, _, err := v.resolve(vs["path"])
	if err != nil {
		return "", err
	}
	if info, err := v.root.Lstat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%q is not a directory; use read_file", vs["path"])
	}
	entries, err := v.entries(dir)
	if err != nil {
		return "", plain(vs["path"], err)
	}
	var names strings.Builder
	for _, entry := range entries {
		names.WriteString(printable(entry.Name()))
		switch entry.Type() {
		case fs.ModeDir:
			names.WriteString("/")
		case fs.ModeSymlink:
			target, _ := v.root.Readlink(dir + "/" + entry.Name())
			names.WriteString(" -> " + printable(target))
		}
		names.WriteString("\n")
	}
	return page(names.String(), vs.number("start_line", 1), math.MaxInt, false)
}

type search struct {
	*viewer
	pattern *regexp.Regexp
	out     strings.Builder
	skipped int
}

func (v *viewer) search(vs values) (string, error) {
	pattern, err := regexp.Compile(vs["pattern"])
	if err != nil {
		return "", fmt.Errorf("pattern must be in RE2 syntax: %w", err)
	}
	top, _, err := v.resolve(vs["path"])
	if err != nil {
		return "", err
	}
	info, err := v.root.Lstat(top)
	if err != nil {
		return "", plain(vs["path"], err)
	}
	q := search{viewer: v, pattern: pattern}
	if err := q.walk(top, info.Mode().Type()); errors.Is(err, errEnough) {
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
func (q *search) walk(name string, kind fs.FileMode) error {
	switch {
	case kind.IsRegular():
		return q.file(name)
	case !kind.IsDir():
		return nil
	}
	entries, err := q.entries(name)
	if err != nil || len(name) > maxPathLength {
		q.skipped++
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != ".git" {
			if err := q.walk(path.Join(name, entry.Name()), entry.Type()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *search) file(name string) error {
	data, _, err := q.readResolved(name)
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
			q.showed = append(q.showed, name)
		}
	}
	return nil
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
