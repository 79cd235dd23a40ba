package checkout

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// FileChange is a regular file before and after; nil means absent.
type FileChange struct {
	Path     string
	Old, New *File
}

// File is one side of a FileChange.
type File struct {
	Content    []byte
	Executable bool
}

// Patch returns the changes in the form that "git apply" takes. It omits, and
// names, the files that are binary, since a patch would carry them in a form
// that no scan for secrets can read, and those at paths that git refuses.
func Patch(changes []FileChange) (patch []byte, omitted []string) {
	for _, c := range changes {
		edited := !bytes.Equal(c.Old.content(), c.New.content())
		switch {
		case !edited && c.Old.mode() == c.New.mode():
		case checkTreePath(c.Path) != nil || edited && (c.Old.isBinary() || c.New.isBinary()):
			omitted = append(omitted, c.Path)
		default:
			patch = c.appendTo(patch)
		}
	}
	return patch, omitted
}

func (c FileChange) appendTo(patch []byte) []byte {
	from, to := quotePath("a/"+c.Path), quotePath("b/"+c.Path)
	patch = fmt.Appendf(patch, "diff --git %s %s\n", from, to)
	switch {
	case c.Old == nil:
		patch, from = fmt.Appendf(patch, "new file mode %o\n", c.New.mode()), "/dev/null"
	case c.New == nil:
		patch, to = fmt.Appendf(patch, "deleted file mode %o\n", c.Old.mode()), "/dev/null"
	case c.Old.mode() != c.New.mode():
		patch = fmt.Appendf(patch, "old mode %o\nnew mode %o\n", c.Old.mode(), c.New.mode())
	}
	_, hunks, _ := bytes.Cut(diff.Diff(from, c.Old.content(), to, c.New.content()), []byte("\n")) // after its own header
	return append(patch, hunks...)
}

func (f *File) content() []byte {
	if f == nil {
		return nil
	}
	return f.Content
}

func (f *File) mode() uint32 {
	switch {
	case f == nil:
		return 0
	case f.Executable:
		return modeExecutable
	}
	return modeFile
}

func (f *File) isBinary() bool { return bytes.IndexByte(f.content(), 0) >= 0 }

// quotePath quotes as git does, and for a space too, which ends any doubt
// about where a name stops.
func quotePath(path string) string {
	var b strings.Builder
	for i := range len(path) {
		switch c := path[i]; {
		case c == '"' || c == '\\':
			b.WriteString(`\` + string(c))
		case c < ' ' || c > '~':
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	if b.Len() == len(path) && !strings.Contains(path, " ") {
		return path
	}
	return `"` + b.String() + `"`
}
