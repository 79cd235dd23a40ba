package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Kind says what an [Entry] is.
type Kind string

// The kinds of entry. Directories are implied by the paths beneath them.
const (
	Regular    Kind = "file"
	Executable Kind = "exec"
	Symlink    Kind = "link"
)

// Entry is one file or symbolic link.
type Entry struct {
	Path   string // relative and slash-separated; not necessarily UTF-8
	Kind   Kind
	Size   int64  // of a file
	Sum    Digest // of a file's content
	Target string // of a link
}

// Manifest lists a snapshot's entries in the byte order of their paths.
type Manifest []Entry

// Digest returns the name of the snapshot that m describes.
func (m Manifest) Digest() Digest { return sha256.Sum256(m.encode()) }

const manifestHeader = "fumehood-manifest 1\n"

// encode returns the stored form: the header, then "KIND SUM SIZE PATH" for a
// file and "link TARGET PATH" for a link, one to a line.
func (m Manifest) encode() []byte {
	b := append(make([]byte, 0, 128*(len(m)+1)), manifestHeader...)
	for _, e := range m {
		b = append(append(b, e.Kind...), ' ')
		if e.Kind == Symlink {
			b = appendEscaped(b, e.Target)
		} else {
			b = append(hex.AppendEncode(b, e.Sum[:]), ' ')
			b = strconv.AppendInt(b, e.Size, 10)
		}
		b = append(appendEscaped(append(b, ' '), e.Path), '\n')
	}
	return b
}

// appendEscaped percent-encodes all but visible ASCII. Go's own quoting will
// not do, since it changes with the Unicode tables, and digests must not.
func appendEscaped(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c <= ' ' || c > '~' || c == '%' {
			b = fmt.Appendf(b, "%%%02X", c)
		} else {
			b = append(b, c)
		}
	}
	return b
}

// decodeManifest accepts only what encode writes.
func decodeManifest(data []byte) (Manifest, error) {
	lines, ok := strings.CutPrefix(string(data), manifestHeader)
	if !ok {
		return nil, errors.New("not a manifest of version 1")
	}
	var m Manifest
	for line := range strings.Lines(lines) {
		e, err := decodeEntry(strings.Fields(line))
		if err != nil || len(m) > 0 && m[len(m)-1].Path >= e.Path {
			return nil, fmt.Errorf("line %d is malformed", len(m)+2)
		}
		m = append(m, e)
	}
	if !slices.Equal(m.encode(), data) {
		return nil, errors.New("not in canonical form")
	}
	return m, nil
}

func decodeEntry(fields []string) (Entry, error) {
	if len(fields) < 3 {
		return Entry{}, strconv.ErrSyntax
	}
	e := Entry{Kind: Kind(fields[0])}
	var pathErr, contentErr, sizeErr error
	e.Path, pathErr = url.PathUnescape(fields[len(fields)-1])
	switch e.Kind {
	case Symlink:
		e.Target, contentErr = url.PathUnescape(fields[1])
	case Regular, Executable:
		e.Sum, contentErr = ParseDigest(fields[1])
		e.Size, sizeErr = strconv.ParseInt(fields[2], 10, 64)
	default:
		return Entry{}, strconv.ErrSyntax
	}
	return e, errors.Join(pathErr, contentErr, sizeErr, checkPath(e.Path))
}

// maxPathLen is the longest path that a system call takes.
const maxPathLen = 4095

// checkPath is fs.ValidPath without the demand for UTF-8.
func checkPath(path string) error {
	if len(path) > maxPathLen {
		return fmt.Errorf("%w: the path %.60q... is longer than %d bytes", ErrTooLarge, path, maxPathLen)
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.IndexByte(name, 0) >= 0 {
			return fmt.Errorf("%q is not a clean relative path", path)
		}
	}
	return nil
}
