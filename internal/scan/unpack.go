package scan

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// Format is a kind of archive.
type Format string

// The formats that are opened.
const (
	Gzip Format = "gzip"
	Zip  Format = "zip"
	Tar  Format = "tar"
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
		return unzip(src, room, visit)
	case Tar:
		return untar(src, visit)
	}
	in, err := gzip.NewReader(src)
	if err != nil {
		return err
	}
	return visit(Member{Remarks: in.Name + "\n" + in.Comment + "\n" + string(in.Extra)}, in)
}

// A regularFile can be read in place, so that a large zip needs no memory.
type regularFile interface {
	io.Reader
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

func asRegularFile(src io.Reader) (_ regularFile, size int64) {
	if file, ok := src.(regularFile); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size()
		}
	}
	return nil, 0
}

func openZip(src io.Reader) (*zip.Reader, error) {
	if file, size := asRegularFile(src); file != nil {
		return zip.NewReader(file, size)
	}
	var whole bounded
	if _, err := io.Copy(&whole, src); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(whole.data), int64(len(whole.data)))
}

func unzip(src io.Reader, room int64, visit func(Member, io.Reader) error) error {
	in, err := openZip(src)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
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

func untar(src io.Reader, visit func(Member, io.Reader) error) error {
	for in := tar.NewReader(src); ; {
		h, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			return visit(Member{Surplus: true}, src) // whatever follows the end
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case h.Size > maxInMemory:
			return fmt.Errorf("%q: %w", h.Name, errInMemory)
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
