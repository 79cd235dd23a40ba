// Package scan redacts files: text in any usual encoding, and what is inside
// zip, gzip and tar.
package scan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fumehood/fumehood/redact"
)

// The limits on archives. They hold for each file that is given to a Scanner.
const (
	maxDepth    = 4
	MaxMembers  = 100_000
	maxExpanded = 4 << 30
	// maxInMemory bounds a zip that is no file of its own, and a member of a tar.
	maxInMemory = 256 << 20
)

// Finding is a secret in a file. For one in an archive, Path goes on after "!".
type Finding struct {
	Path redact.Text
	redact.Finding
}

// Scanner copies files with their secrets masked.
type Scanner struct {
	Redactor  *redact.Redactor
	OnFinding func(Finding) // may be nil
}

// Copy writes src to dst, redacted. An archive is written anew, with nothing
// but its members. After an error, what was written is redacted but not whole.
func (s Scanner) Copy(dst io.Writer, src io.Reader, name string) error {
	return (&pass{Scanner: s, unpack: Unpack, entries: MaxMembers, room: maxExpanded}).copy(dst, src, name, 0)
}

// Content redacts a file that is in memory, and will be again.
func Content(r *redact.Redactor, unpack Unpacker, name string, data []byte) (redacted []byte, found []Finding, err error) {
	var out bytes.Buffer
	p := &pass{Scanner: Scanner{r, func(f Finding) { found = append(found, f) }}, unpack: unpack, entries: MaxMembers, room: maxInMemory}
	err = p.copy(&out, bytes.NewReader(data), name, 0)
	return out.Bytes(), found, err
}

// pass is the work on one file.
type pass struct {
	Scanner
	unpack  Unpacker
	entries int   // how many more members there may be
	room    int64 // how many more bytes they may expand to
}

// opaque are the compressed formats that we cannot look into, by their first bytes.
var opaque = map[string]string{
	"\xfd7zXZ\x00": "xz", "\x28\xb5\x2f\xfd": "zstd", "7z\xbc\xaf\x27\x1c": "7z", "Rar!\x1a\x07": "rar", "\x04\x22\x4d\x18": "lz4",
}

func (p *pass) copy(dst io.Writer, src io.Reader, name string, depth int) error {
	in := bufio.NewReaderSize(src, 512)
	head, err := sniff(in)
	if err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(head, "\x1f\x8b\x08"):
		return p.archive(dst, in, Gzip, name, depth+1)
	case strings.HasPrefix(head, "PK\x03\x04"):
		if file, _ := asRegularFile(src); file != nil {
			return p.archive(dst, file, Zip, name, depth+1)
		}
		return p.archive(dst, in, Zip, name, depth+1)
	case len(head) >= tarMagicEnd && head[tarMagicEnd-5:tarMagicEnd] == "ustar":
		return p.archive(dst, in, Tar, name, depth+1)
	case strings.HasPrefix(head, "\xff\xfe") && looksWide(head[2:], 1):
		return p.wideText(dst, in, name, unicode.LittleEndian)
	case strings.HasPrefix(head, "\xfe\xff") && looksWide(head[2:], 0):
		return p.wideText(dst, in, name, unicode.BigEndian)
	case strings.HasPrefix(head, "BZh") && strings.Index(head, "1AY&SY") == 4:
		return errOpaque("bzip2")
	}
	for magic, format := range opaque {
		if strings.HasPrefix(head, magic) {
			return errOpaque(format)
		}
	}
	return p.text(dst, in, name)
}

func errOpaque(format string) error {
	return fmt.Errorf("it is compressed with %s, which cannot be scanned; unpack it first", format)
}

const tarMagicEnd = 262

// sniff returns the start of the input, but never waits beyond its first line.
func sniff(in *bufio.Reader) (string, error) {
	for size := 1; ; size = in.Buffered() + 1 {
		_, err := in.Peek(size)
		head, _ := in.Peek(in.Buffered())
		if errors.Is(err, io.EOF) || (err == nil && (len(head) >= tarMagicEnd || bytes.IndexByte(head, '\n') >= 0)) {
			return string(head), nil
		} else if err != nil {
			return "", err
		}
	}
}

// looksWide guards against a false byte order mark, which would turn plain text
// into characters that no rule knows. Text in UTF-16 has NULs, at least in its
// line ends.
func looksWide(head string, zeroAt int) bool {
	for i := zeroAt; i < len(head); i += 2 {
		if head[i] == 0 {
			return true
		}
	}
	return false
}

func (p *pass) options(name string) []redact.Option {
	options := []redact.Option{redact.WithPath(name)}
	if p.OnFinding != nil {
		options = append(options, redact.OnFinding(func(f redact.Finding) { p.OnFinding(Finding{p.Redactor.Sprintf("%s", name), f}) }))
	}
	return options
}

func (p *pass) text(dst io.Writer, src io.Reader, name string) error {
	w := p.Redactor.NewWriter(dst, p.options(name)...)
	if _, err := w.ReadFrom(src); err != nil {
		return err // without Close: the last line may end in half a secret
	}
	return w.Close()
}

// wideText keeps a file in UTF-16. The bytes are scanned as they are too, since
// a program may have appended plain text.
func (p *pass) wideText(dst io.Writer, src io.Reader, name string, order unicode.Endianness) error {
	codec := unicode.UTF16(order, unicode.UseBOM)
	raw := p.Redactor.NewWriter(dst, p.options(name)...)
	encoder := transform.NewWriter(raw, codec.NewEncoder())
	if err := p.text(encoder, transform.NewReader(src, codec.NewDecoder()), name); err != nil {
		return err
	}
	return errors.Join(encoder.Close(), raw.Close())
}

// label redacts a name or comment that belongs to the file at name.
func (p *pass) label(text, name string) string {
	masked, _ := p.Redactor.Redact(text, p.options(name)...)
	return masked.String()
}
