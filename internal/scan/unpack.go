package scan

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
)

// Member is what an archive says of one of its files.
type Member struct {
	Name, Link string `json:",omitempty"`
	Remarks    string `json:",omitempty"` // comments, owners and extra fields
	Surplus    bool   `json:",omitempty"` // it is no file, only text to be scanned
	Mode       int64
	Modified   int64  // in Unix seconds
	Method     uint16 `json:",omitempty"` // in a zip
	Type       byte   `json:",omitempty"` // in a tar
}

// An Unpacker calls visit for each member of one archive, and opens none that
// is an archive itself. It may refuse one that expands to more than room bytes.
type Unpacker func(format Format, src io.Reader, room int64, visit func(Member, io.Reader) error) error

// Unpack is the Unpacker that parses in this process.
func Unpack(format Format, src io.Reader, room int64, visit func(Member, io.Reader) error) error {
	switch format {
	case Zip:
		return withWhole(src, room, func(whole *io.SectionReader) error { return unzip(whole, room, visit) })
	case SevenZip:
		return withWhole(src, room, func(whole *io.SectionReader) error { return un7z(whole, room, visit) })
	case Tar:
		return untar(bufio.NewReaderSize(src, 64<<10), room, visit)
	}
	content, remarks, err := decompress(format, src)
	if err != nil {
		return fmt.Errorf("as %s: %w", format, err)
	}
	defer content.Close()
	return visit(Member{Remarks: remarks}, content)
}

// seekable is an input that can be read in place.
type seekable interface {
	io.ReaderAt
	Size() int64
}

// withWhole calls use with all of src, for a format whose index is at its end.
func withWhole(src io.Reader, room int64, use func(*io.SectionReader) error) error {
	if whole, ok := src.(seekable); ok {
		return use(io.NewSectionReader(whole, 0, whole.Size()))
	}
	held := &spool{memory: spoolMemory}
	defer held.empty()
	if _, err := io.CopyN(held, src, room+1); err == nil {
		return ErrExpands
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return use(held.content())
}

// zipMethods are the other ways in which a zip's members may be compressed.
var zipMethods = map[uint16]Format{12: Bzip2, 93: Zstd, 95: Xz}

// broken is content that could not be opened.
type broken struct{ err error }

func (b broken) Read([]byte) (int, error) { return 0, b.err }

func unzip(src *io.SectionReader, room int64, visit func(Member, io.Reader) error) error {
	in, err := zip.NewReader(src, src.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	inflater := flate.NewReader(nil) // one member is open at a time
	in.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		_ = inflater.(flate.Resetter).Reset(r, nil) // it cannot fail
		return inflater
	})
	for method, format := range zipMethods {
		in.RegisterDecompressor(method, func(r io.Reader) io.ReadCloser {
			content, _, err := decompress(format, r)
			if err != nil {
				return io.NopCloser(broken{err})
			}
			return content
		})
	}
	var declared uint64
	for _, f := range in.File {
		if declared += min(f.UncompressedSize64, maxExpanded+1); declared > uint64(room) {
			return ErrExpands
		}
	}
	if err := visit(Member{Surplus: true}, strings.NewReader(in.Comment)); err != nil {
		return err
	}
	for _, f := range in.File {
		if f.Flags&1 != 0 {
			return fmt.Errorf("%q is encrypted, and cannot be scanned", f.Name)
		}
		content, err := f.Open()
		if err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
		m := Member{Name: f.Name, Remarks: f.Comment + "\n" + string(f.Extra), Mode: int64(f.Mode()), Modified: f.Modified.Unix(), Method: f.Method}
		if err := errors.Join(visit(m, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func untar(src io.Reader, room int64, visit func(Member, io.Reader) error) error {
	for in := tar.NewReader(src); ; {
		h, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			return visit(Member{Surplus: true}, src) // whatever follows the end
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case h.Size > room:
			return ErrExpands
		case h.Typeflag == tar.TypeGNUSparse:
			h.Typeflag = tar.TypeReg
		}
		remarks := []string{h.Uname, h.Gname}
		for key, value := range h.PAXRecords {
			if key != "path" && key != "linkpath" {
				remarks = append(remarks, value)
			}
		}
		if err := visit(Member{
			Name: h.Name, Link: h.Linkname, Remarks: strings.Join(remarks, " "), Surplus: h.Typeflag == tar.TypeXGlobalHeader,
			Mode: h.Mode, Modified: h.ModTime.Unix(), Type: h.Typeflag,
		}, in); err != nil {
			return err
		}
	}
}
