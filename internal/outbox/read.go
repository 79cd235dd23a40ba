package outbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fumehood/fumehood/internal/textfile"
)

const (
	maxTextBytes   = 1 << 20 // of the review's text, and of all findings
	maxReportBytes = 8 << 20 // of a tool's report, which describes its rules too
	maxReports     = 20
	maxEntries     = 1000 // in files/, directories included
)

// TooLarge is the error for an outbox whose text passes a limit.
type TooLarge struct{ What, Limit string }

func (e *TooLarge) Error() string {
	return fmt.Sprintf("%s is larger than %s, so nothing was published; long output belongs in %s/", e.What, e.Limit, filesDir)
}

// contents is the top of an outbox.
type contents struct {
	review, findings string
	reports          []report
	filesDir         string // as spelled; empty if there is none
}

// report is a file of findings that a tool wrote.
type report struct{ name, text string }

func isReport(name string) bool {
	return slices.Contains([]string{".sarif", ".rdjson", ".rdjsonl"}, path.Ext(strings.TrimSuffix(strings.ToLower(name), ".json")))
}

// read reads an outbox or, if it is not that, a result directory.
func (in *inspection) read(root *os.Root, isOutbox bool) (left contents, err error) {
	if root == nil {
		return left, nil
	}
	names, err := list(root, ".", maxEntries)
	if errors.Is(err, textfile.ErrTooLarge) {
		return left, &TooLarge{What: "the outbox", Limit: fmt.Sprint(maxEntries, " entries")}
	} else if err != nil {
		return left, fmt.Errorf("reading the outbox: %w", err)
	}
	// take prefers the exact name, but accepts REVIEW.md.
	take := func(want string) (name string) {
		i := slices.Index(names, want)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, want) })
		}
		if i >= 0 {
			name = names[i]
			names = slices.Delete(names, i, i+1)
		}
		return name
	}
	left.review, left.findings = in.readText(root, take(reviewFile), maxTextBytes), in.readText(root, take(findingsFile), maxTextBytes)
	left.filesDir = take(filesDir)
	for _, name := range names {
		switch {
		case !isOutbox:
		case isReport(name) && len(left.reports) < maxReports:
			left.reports = append(left.reports, report{name, in.readText(root, name, maxReportBytes)})
		default:
			in.omit(name, "only %s, %s, %s/ and %d files that end in .sarif, .rdjson or .rdjsonl are read", reviewFile, findingsFile, filesDir, maxReports)
		}
	}
	return left, nil
}

func (in *inspection) readText(root *os.Root, name string, limit int64) string {
	if name == "" {
		return ""
	}
	raw, err := readFile(root, name, limit)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		in.fail(&TooLarge{What: in.quietly(name).String(), Limit: fmt.Sprint(limit>>20, " MiB")})
	case err != nil:
		in.omit(name, "%v", err)
		in.lost = fmt.Errorf("%s cannot be read, so nothing was published: %w; write it as a plain file", in.quietly(name), err)
	}
	return decode(raw)
}

// decode gives text for any bytes: a stray one, as from `head -c` or a binary
// file, does not cost the review.
func decode(raw []byte) string {
	if wide := 4*bytes.Count(raw, []byte{0}) > len(raw); wide {
		if text, err := textfile.Decode(raw); err == nil {
			return string(text)
		}
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw) // it replaces what is invalid
	return strings.ReplaceAll(string(text), "\x00", "")
}

// open opens a file or directory that is no link, and never waits on a FIFO.
// Root alone would follow a link that stays inside it.
func open(root *os.Root, name string, kind fs.FileMode) (*os.File, error) {
	before, err := root.Lstat(name)
	switch {
	case err != nil:
		return nil, cause(err)
	case before.Mode().Type() == fs.ModeSymlink:
		return nil, errors.New("it is a symbolic link, which is never followed")
	case before.Mode().Type() != kind && kind.IsDir():
		return nil, errors.New("it is not a directory")
	case before.Mode().Type() != kind:
		return nil, errors.New("it is not a regular file")
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, cause(err)
	}
	if after, err := file.Stat(); err != nil || !os.SameFile(before, after) {
		file.Close()
		return nil, errors.New("it changed while it was opened")
	}
	return file, nil
}

// cause drops the path from an error, for a message that names the file itself.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func readFile(root *os.Root, name string, limit int64) ([]byte, error) {
	file, err := open(root, name, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, textfile.ErrTooLarge
	}
	data, err := textfile.ReadAll(file, limit)
	return data, cause(err)
}

// list returns the sorted names in a directory that has at most limit.
func list(root *os.Root, name string, limit int) ([]string, error) {
	dir, err := open(root, name, fs.ModeDir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(limit + 1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, cause(err)
	case len(names) > limit:
		return nil, textfile.ErrTooLarge
	}
	slices.Sort(names)
	return names, nil
}
