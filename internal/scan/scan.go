// Package scan redacts files: text in any usual encoding, and what is inside
// archives and compressed files.
package scan

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fumehood/fumehood/redact"
)

// The limits on archives. They hold for each file that is given to a Scanner.
const (
	maxDepth    = 4
	MaxMembers  = 100_000
	maxExpanded = 4 << 30
	// maxInMemory stands in for maxExpanded where the result is held in memory.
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

// copy writes src to dst, redacted, on all cores. An archive is written anew,
// with nothing but its members. After an error, what was written is redacted
// but not whole.
func (s Scanner) copy(ctx context.Context, dst io.Writer, src io.Reader, name string) error {
	p := &pass{Scanner: s, ctx: ctx, unpack: Unpack, parallel: true, spoolMemory: spoolMemory, entries: MaxMembers, room: maxExpanded}
	return p.copy(dst, src, name, 0)
}

// Content redacts a file that is in memory, and will be again. It stays on the caller's goroutine.
func Content(r *redact.Redactor, unpack Unpacker, name string, data []byte) (redacted []byte, found []Finding, err error) {
	var out bytes.Buffer
	s := Scanner{r, func(f Finding) { found = append(found, f) }}
	p := &pass{Scanner: s, ctx: context.Background(), unpack: unpack, spoolMemory: math.MaxInt64, entries: MaxMembers, room: maxInMemory}
	err = p.copy(&out, bytes.NewReader(data), name, 0)
	return out.Bytes(), found, err
}

// pass is the work on one file.
type pass struct {
	Scanner
	ctx         context.Context
	unpack      Unpacker
	parallel    bool
	spoolMemory int64
	entries     int   // how many more members there may be
	room        int64 // how many more bytes they may expand to
}

func (p *pass) queue(perCore int) *queue {
	if !p.parallel {
		perCore = 0
	}
	return newQueue(perCore)
}

func (p *pass) copy(dst io.Writer, src io.Reader, name string, depth int) error {
	in := bufio.NewReaderSize(src, sniffSize)
	format, err := sniff(in)
	if err != nil {
		return err
	}
	if pipe, ok := src.(*live); ok {
		pipe.expectPauses(format == plainText)
	}
	switch _, inPlace := src.(seekable); {
	case format == plainText:
		return p.text(dst, in, name)
	case format == utf16LE:
		return p.wideText(dst, in, name, unicode.LittleEndian)
	case format == utf16BE:
		return p.wideText(dst, in, name, unicode.BigEndian)
	case format == rar:
		return errors.New("it is packed with rar, which cannot be scanned; unpack it first")
	case inPlace && (format == Zip || format == SevenZip):
		return p.archive(dst, io.NewSectionReader(src.(seekable), 0, src.(seekable).Size()), format, name, depth+1)
	}
	return p.archive(dst, in, format, name, depth+1)
}

func (s Scanner) options(name string) []redact.Option {
	options := []redact.Option{redact.WithPath(name)}
	if s.OnFinding != nil {
		path := sync.OnceValue(func() redact.Text { return s.Redactor.Sprintf("%s", name) })
		options = append(options, redact.OnFinding(func(f redact.Finding) { s.OnFinding(Finding{path(), f}) }))
	}
	return options
}

func (p *pass) text(dst io.Writer, src io.Reader, name string) error {
	options := p.options(name)
	if p.parallel {
		options = append(options, redact.OnAllCores())
	}
	for w := p.Redactor.NewWriter(dst, options...); ; {
		_, err := w.ReadFrom(src)
		switch {
		case err == nil:
			return w.Close()
		case errors.Is(err, errPause):
			err = w.Release()
		case errors.Is(err, errInterrupted):
			err = errors.Join(err, w.Interrupt())
		}
		if err != nil {
			return err // without Close: the last line may end in half a secret
		}
	}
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
func (s Scanner) label(text, name string) string {
	if len(text) < 2 { // most members have no link and no remarks
		return text
	}
	masked, _ := s.Redactor.Redact(text, s.options(name)...)
	return masked.String()
}
