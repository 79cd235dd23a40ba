package checkout

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits of a diff. The files beyond them are named, and not shown.
const (
	maxDiffedFile = 16 << 20 // either side of one file
	maxDiff       = 256 << 20
)

// Change is what is under review. Its text stays on disk, as it may be large.
type Change struct {
	Diff  string // the host path of the whole diff
	Base  string // the commit that it starts from, if git made it
	Files []ChangedFile
	// LeftOut are the changed files that [Change.Narrow] took out, by reason.
	LeftOut map[Reason][]string

	paths map[string]bool
}

// MayTouch reports whether the file at path may be part of the change. A diff
// that git did not make may not list them all.
func (c *Change) MayTouch(path string) bool { return c.Base == "" || c.paths[path] }

// ChangedFile is one file's part of a [Change].
type ChangedFile struct {
	Path           string // after the change, unless the file is deleted
	OldPath        string // if it is renamed
	Status         Status
	Added, Removed int    // lines, as far as the diff shows them
	Hidden         Reason // empty if the diff shows what changed

	hasNUL       bool
	offset, size int64 // in the diff
}

// Status is what happened to a file.
type Status string

// The statuses of a file.
const (
	Added    Status = "added"
	Deleted  Status = "deleted"
	Modified Status = "modified"
	Renamed  Status = "renamed"
)

// Reason says why a reviewer is not shown a file's change.
type Reason string

// The reasons for which a diff hides a file.
const (
	Binary     Reason = "binary"
	TooLarge   Reason = "too large"
	LFSPointer Reason = "in Git LFS"
	Submodule  Reason = "a submodule"
	NotGiven   Reason = "not given by the API"
)

// The reasons for which a file is left out of a review.
const (
	NotInPath Reason = "not in path"
	Ignored   Reason = "in ignore-path"
	Generated Reason = "generated"
)

const (
	partStart    = "diff --git "
	tooLargeLine = "The change is too large to show.\n"
	lfsVersion   = "version https://git-lfs.github.com/spec/v1\n"
)

// WriteDiff copies a diff in git's format to a new file, and lists what it
// changes. A file that is mostly text is shown, with ␀ for each NUL, since one
// such byte would otherwise hide it from most tools.
func WriteDiff(file string, diff io.Reader) (*Change, error) {
	out, err := createReadable(file)
	if err != nil {
		return nil, err
	}
	w := diffWriter{Change: Change{Diff: file, paths: map[string]bool{}}, out: bufio.NewWriter(out)}
	err = splitDiff(diff, w.add)
	if err = errors.Join(err, w.out.Flush(), out.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(file))
	}
	return &w.Change, nil
}

// splitDiff passes each file's part to use, which must not keep it. No line of
// a file can pass for the start of a part, since each has a sign before it.
func splitDiff(diff io.Reader, use func(part []byte)) error {
	r := bufio.NewReaderSize(diff, 64<<10)
	var part []byte
	for {
		piece, err := r.ReadSlice('\n')
		if bytes.HasPrefix(piece, []byte(partStart)) && bytes.HasSuffix(part, []byte("\n")) {
			use(part)
			part = part[:0]
		}
		if part = append(part, piece...); errors.Is(err, io.EOF) {
			use(part)
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

type diffWriter struct {
	Change
	out     *bufio.Writer // keeps the first error for Flush
	written int64
}

func (w *diffWriter) write(text []byte) {
	_, _ = w.out.Write(text)
	w.written += int64(len(text))
}

func (w *diffWriter) add(part []byte) {
	if !bytes.HasPrefix(part, []byte(partStart)) { // a remark before the first file
		w.write(part)
		return
	}
	header, hunks := part, []byte(nil)
	if at := bytes.Index(part, []byte("\n--- ")); at >= 0 {
		header, hunks = part[:at+1], part[at+1:]
	}
	f := parseHeader(string(header), len(hunks) > 0)
	f.offset, f.hasNUL = w.written, bytes.IndexByte(hunks, 0) >= 0
	switch {
	case f.hasNUL && !isMostlyText(hunks):
		f.Hidden, hunks = Binary, []byte(f.binaryLine())
	case len(hunks) > 0 && w.written+int64(len(part)) > maxDiff:
		f.Hidden, hunks = TooLarge, []byte(tooLargeLine)
	default:
		_, body, _ := bytes.Cut(hunks, []byte("\n@@"))
		f.Added, f.Removed = bytes.Count(body, []byte("\n+")), bytes.Count(body, []byte("\n-"))
		if isLFSPointer(body) {
			f.Hidden = LFSPointer
		}
	}
	w.write(header)
	for len(hunks) > 0 {
		text, rest, found := bytes.Cut(hunks, []byte{0})
		if w.write(text); found {
			w.write([]byte("␀"))
		}
		hunks = rest
	}
	f.size = w.written - f.offset
	w.list(f)
}

// list adds f. Git gives a file that changes its type as two parts.
func (w *diffWriter) list(f ChangedFile) {
	if n := len(w.Files) - 1; n >= 0 && w.Files[n].Path == f.Path && w.Files[n].Status == Deleted {
		old := w.Files[n]
		f.Status, f.Removed, f.offset, f.size = Modified, old.Removed, old.offset, old.size+f.size
		w.Files = w.Files[:n]
	}
	w.Files, w.paths[f.Path] = append(w.Files, f), true
}

// parseHeader reads the lines of a part that come before its hunks.
func parseHeader(header string, hasHunks bool) ChangedFile {
	first, rest, _ := strings.Cut(strings.TrimPrefix(header, partStart), "\n")
	// Unless the file is renamed, the line has one name twice.
	f := ChangedFile{Status: Modified, Path: strings.TrimPrefix(unquotePath(strings.TrimPrefix(first[len(first)/2:], " ")), "b/")}
	explained := hasHunks
	for line := range strings.Lines(rest) {
		starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
		switch {
		case starts("new file mode "):
			f.Status = Added
		case starts("deleted file mode "):
			f.Status = Deleted
		case starts("rename from "):
			f.Status, f.OldPath, explained = Renamed, unquotePath(line[len("rename from "):]), true
		case starts("rename to "), starts("copy to "):
			_, name, _ := strings.Cut(line, " to ")
			f.Path = unquotePath(name)
		case starts("index "), starts("new mode "):
			explained = true
		case starts("Binary files "), starts("GIT binary patch"):
			f.Hidden, explained = Binary, true
		case line == tooLargeLine:
			f.Hidden = TooLarge
		}
		if strings.HasSuffix(line, " 160000\n") && (starts("index ") || starts("new file mode ")) {
			f.Hidden = Submodule
		}
	}
	if !explained {
		f.Hidden = NotGiven
	}
	return f
}

func unquotePath(name string) string {
	name = strings.TrimSuffix(name, "\n")
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// binaryLine is git's own wording, which other programs look for.
func (f ChangedFile) binaryLine() string {
	from, to := quotePath("a/"+f.Path), quotePath("b/"+f.Path)
	switch f.Status {
	case Added:
		from = "/dev/null"
	case Deleted:
		to = "/dev/null"
	case Renamed:
		from = quotePath("a/" + f.OldPath)
	case Modified:
	}
	return "Binary files " + from + " and " + to + " differ\n"
}

// isMostlyText reports whether three quarters of the hunks' bytes are readable.
// Of random ones, about half are.
func isMostlyText(hunks []byte) bool {
	_, body, _ := bytes.Cut(hunks, []byte("\n@@"))
	_, body, _ = bytes.Cut(body, []byte("\n"))
	body = bytes.TrimSuffix(body, []byte("\\ No newline at end of file\n"))
	unreadable := 0
	for rest := body; len(rest) > 0; {
		r, n := utf8.DecodeRune(rest)
		if r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) {
			unreadable += n
		}
		rest = rest[n:]
	}
	return 4*unreadable <= len(body)
}

// isLFSPointer reports whether the hunk of a file begins as a pointer does.
func isLFSPointer(body []byte) bool {
	_, text, _ := bytes.Cut(body, []byte("\n"))
	return len(body) < 1024 && len(text) > 0 && text[0] != '-' && bytes.HasPrefix(text[1:], []byte(lfsVersion))
}

// shownAsText lists the files that the diff shows and git would call binary.
func (c *Change) shownAsText() (paths []string) {
	if c == nil {
		return nil
	}
	for _, f := range c.Files {
		if f.hasNUL && f.Hidden == "" {
			paths = append(paths, f.Path)
		}
	}
	return paths
}
