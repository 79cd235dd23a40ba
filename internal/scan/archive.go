package scan

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
)

// ErrExpands reports an archive that is too large once it is opened.
var ErrExpands = errors.New("it expands to more than is scanned in one file; unpack it first")

var (
	errTooMany  = fmt.Errorf("it has more than %d members; unpack it first", MaxMembers)
	errInMemory = fmt.Errorf("a member of a tar, or a zip within another file, may have at most %d MiB; unpack it first", maxInMemory>>20)
)

// expanding counts what is read against the room of a pass.
type expanding struct {
	io.Reader
	*pass
}

func (e expanding) Read(b []byte) (int, error) {
	n, err := e.Reader.Read(b)
	if e.room -= int64(n); e.room < 0 {
		return 0, ErrExpands
	}
	return n, err
}

// A packer writes one member of an archive, whose content is what fill writes.
type packer func(m Member, fill func(io.Writer) error) error

// archive writes an archive anew, of its members once they are redacted.
func (p *pass) archive(dst io.Writer, src io.Reader, format Format, name string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("archives are nested more than %d deep; unpack the outer ones first", maxDepth)
	}
	pack, out := newPacker(format, dst)
	err := p.unpack(format, src, p.room, func(m Member, content io.Reader) error {
		p.label(m.Remarks, name) // reported, and left out
		content = expanding{content, p}
		if m.Surplus {
			return p.text(io.Discard, content, name)
		}
		if format == Gzip {
			return pack(m, func(w io.Writer) error { return p.copy(w, content, gunzipped(name), depth) })
		}
		if p.entries--; p.entries < 0 {
			return errTooMany
		}
		written := m
		written.Name, written.Link = p.label(m.Name, name), p.label(m.Link, name)
		if err := pack(written, func(w io.Writer) error { return p.copy(w, content, name+"!"+m.Name, depth) }); err != nil {
			return fmt.Errorf("%q: %w", m.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.Close()
}

// gunzipped names a gzip's content, for the rules that go by a file's type.
func gunzipped(name string) string {
	if trimmed, ok := strings.CutSuffix(name, ".gz"); ok {
		return name + "!" + trimmed[strings.LastIndexAny(trimmed, `/\!`)+1:]
	}
	return name
}

func newPacker(format Format, dst io.Writer) (packer, io.Closer) {
	switch format {
	case Gzip:
		out := gzip.NewWriter(dst)
		return func(_ Member, fill func(io.Writer) error) error { return fill(out) }, out
	case Zip:
		out := zip.NewWriter(dst)
		return func(m Member, fill func(io.Writer) error) error {
			header := &zip.FileHeader{Name: m.Name, Method: m.Method, Modified: time.Unix(m.Modified, 0).UTC()}
			header.SetMode(fs.FileMode(m.Mode))
			w, err := out.CreateHeader(header)
			if err != nil {
				return err
			}
			return fill(w)
		}, out
	}
	out := tar.NewWriter(dst)
	var content bounded // a header gives the size, which masks change
	return func(m Member, fill func(io.Writer) error) error {
		content.data = content.data[:0]
		if err := fill(&content); err != nil {
			return err
		}
		header := &tar.Header{Typeflag: m.Type, Name: m.Name, Linkname: m.Link, Size: int64(len(content.data)), Mode: m.Mode, ModTime: time.Unix(m.Modified, 0)}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		_, err := out.Write(content.data)
		return err
	}, out
}

// bounded is a buffer that refuses to outgrow maxInMemory.
type bounded struct{ data []byte }

func (b *bounded) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxInMemory {
		return 0, errInMemory
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
