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

var (
	errExpands  = errors.New("it expands to more than is scanned in one file; unpack it first")
	errTooMany  = fmt.Errorf("it has more than %d members; unpack it first", maxEntries)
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
		return 0, errExpands
	}
	return n, err
}

// member copies one file of an archive.
func (p *pass) member(dst io.Writer, src io.Reader, archive, name string, depth int) error {
	if p.entries--; p.entries < 0 {
		return errTooMany
	}
	if err := p.copy(dst, src, archive+"!"+name, depth); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	return nil
}

func (p *pass) gzip(dst io.Writer, src io.Reader, name string, depth int) error {
	in, err := gzip.NewReader(src)
	if err != nil {
		return err
	}
	p.label(in.Name+"\n"+in.Comment+"\n"+string(in.Extra), name) // reported, and left out
	out := gzip.NewWriter(dst)
	inner := name
	if trimmed, ok := strings.CutSuffix(name, ".gz"); ok { // for the rules that go by the file's type
		inner += "!" + trimmed[strings.LastIndexAny(trimmed, `/\!`)+1:]
	}
	if err := p.copy(out, expanding{in, p}, inner, depth); err != nil {
		return err
	}
	return out.Close()
}

// A regularFile can be read in place, so that a large zip needs no memory.
type regularFile interface {
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

func openZip(original, src io.Reader) (*zip.Reader, error) {
	if file, ok := original.(regularFile); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return zip.NewReader(file, info.Size())
		}
	}
	data, err := io.ReadAll(io.LimitReader(src, maxInMemory+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxInMemory {
		return nil, errInMemory
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

func (p *pass) zip(dst io.Writer, original, src io.Reader, name string, depth int) error {
	in, err := openZip(original, src)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	var declared uint64
	for _, f := range in.File {
		if declared += min(f.UncompressedSize64, maxExpanded+1); declared > uint64(p.room) {
			return errExpands
		}
	}
	p.label(in.Comment, name)
	out := zip.NewWriter(dst)
	for _, f := range in.File {
		if f.Flags&1 != 0 {
			return fmt.Errorf("%q is encrypted, and cannot be scanned", f.Name)
		}
		p.label(f.Comment+"\n"+string(f.Extra), name)
		header := &zip.FileHeader{Name: p.label(f.Name, name), Method: f.Method, Modified: f.Modified}
		header.SetMode(f.Mode())
		content, err := f.Open()
		if err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
		w, err := out.CreateHeader(header)
		if err == nil {
			err = p.member(w, expanding{content, p}, name, f.Name, depth)
		}
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return out.Close()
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

func (p *pass) tar(dst io.Writer, src io.Reader, name string, depth int) error {
	in, out := tar.NewReader(src), tar.NewWriter(dst)
	var content bounded // a header gives the size, which masks change
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if h.Size > maxInMemory {
			return fmt.Errorf("%q: %w", h.Name, errInMemory)
		}
		content.data = content.data[:0]
		if err := p.member(&content, expanding{in, p}, name, h.Name, depth); err != nil {
			return err
		}
		if p.label(fmt.Sprint(h.Uname, " ", h.Gname, " ", attributes(h)), name); h.Typeflag == tar.TypeXGlobalHeader {
			continue
		} else if h.Typeflag == tar.TypeGNUSparse {
			h.Typeflag = tar.TypeReg
		}
		if err := out.WriteHeader(&tar.Header{
			Typeflag: h.Typeflag, Name: p.label(h.Name, name), Linkname: p.label(h.Linkname, name),
			Size: int64(len(content.data)), Mode: h.Mode, ModTime: h.ModTime,
		}); err != nil {
			return err
		}
		if _, err := out.Write(content.data); err != nil {
			return err
		}
	}
	if err := p.text(io.Discard, src, name); err != nil { // whatever follows the end
		return err
	}
	return out.Close()
}

func attributes(h *tar.Header) (values []string) {
	for key, value := range h.PAXRecords {
		if key != "path" && key != "linkpath" {
			values = append(values, value)
		}
	}
	return values
}
