package scan

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"io"
	"io/fs"
	"time"
)

// A packer writes an archive anew.
type packer struct {
	// add writes one member, whose content is what fill writes.
	add    func(m Member, fill func(io.Writer) error) error
	finish func() error
}

// canWrite reports whether there is a packer for the format.
func (f Format) canWrite() bool { return f != Bzip2 && f != SevenZip }

func (p *pass) newPacker(format Format, dst io.Writer, deflating *queue) (packer, error) {
	switch {
	case dst == io.Discard:
		return packer{func(_ Member, fill func(io.Writer) error) error { return fill(dst) }, func() error { return nil }}, nil
	case format == Zip:
		return zipPacker(dst, deflating), nil
	case format == Tar:
		return p.tarPacker(dst), nil
	}
	out, err := compressor(format, dst, deflating)
	if err != nil {
		return packer{}, err
	}
	return packer{func(_ Member, fill func(io.Writer) error) error { return fill(out) }, out.Close}, nil
}

func zipPacker(dst io.Writer, deflating *queue) packer {
	out := zip.NewWriter(dst)
	out.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return &deflater{dst: w, jobs: deflating}, nil })
	return packer{func(m Member, fill func(io.Writer) error) error {
		header := &zip.FileHeader{Name: m.Name, Method: zip.Deflate, Modified: time.Unix(m.Modified, 0).UTC()}
		if m.Method == zip.Store {
			header.Method = zip.Store
		}
		header.SetMode(fs.FileMode(m.Mode))
		w, err := out.CreateHeader(header)
		if err != nil {
			return err
		}
		return fill(w)
	}, out.Close}
}

func (p *pass) tarPacker(dst io.Writer) packer {
	buffered := bufio.NewWriterSize(dst, 64<<10)
	out := tar.NewWriter(buffered)
	content, scratch := &spool{memory: p.spoolMemory}, make([]byte, 64<<10) // a header gives the size, which masks change
	return packer{func(m Member, fill func(io.Writer) error) error {
		defer content.empty()
		if err := fill(content); err != nil {
			return err
		}
		header := &tar.Header{Typeflag: m.Type, Name: m.Name, Linkname: m.Link, Size: content.size, Mode: m.Mode, ModTime: time.Unix(m.Modified, 0)}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.CopyBuffer(out, content.content(), scratch)
		return err
	}, flushed{out, buffered}.Close}
}
