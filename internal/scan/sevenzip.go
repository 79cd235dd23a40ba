package scan

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/bodgit/sevenzip"
	"github.com/ulikunitz/xz/lzma"
)

var errUnreadable = errors.New("it is damaged or encrypted, and cannot be scanned")

func un7z(src *io.SectionReader, room int64, visit func(Member, io.Reader) error) error {
	boundWindows()
	in, err := sevenzip.NewReader(src, src.Size())
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	var declared uint64
	for _, f := range in.File {
		if declared += min(f.UncompressedSize, maxExpanded+1); declared > uint64(room) {
			return ErrExpands
		}
	}
	for _, f := range in.File {
		content, err := f.Open()
		if err != nil {
			return fmt.Errorf("%q: %w: %w", f.Name, errUnreadable, err)
		}
		if err := errors.Join(visit(Member{Name: f.Name}, &summed{content, 0, f.CRC32}), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// summed checks a member's checksum, which the library does not. Without that,
// what is encrypted could be read as noise and pass for scanned.
type summed struct {
	src       io.Reader
	sum, want uint32
}

func (s *summed) Read(p []byte) (int, error) {
	n, err := s.src.Read(p)
	s.sum = crc32.Update(s.sum, crc32.IEEETable, p[:n])
	switch atEnd := errors.Is(err, io.EOF); {
	case atEnd && s.want != 0 && s.sum != s.want:
		return n, errUnreadable
	case err != nil && !atEnd:
		return n, fmt.Errorf("%w: %s", errUnreadable, err.Error())
	}
	return n, err
}

// boundWindows replaces the library's LZMA and LZMA2, which take as much memory
// as the archive asks for.
var boundWindows = sync.OnceFunc(func() {
	errLarge := fmt.Errorf("its dictionary is larger than %d MiB", maxWindow>>20)
	sevenzip.RegisterDecompressor([]byte{0x03, 0x01, 0x01}, func(properties []byte, size uint64, in []io.ReadCloser) (io.ReadCloser, error) {
		if len(in) != 1 || len(properties) != 5 {
			return nil, errUnreadable
		}
		window := min(uint64(binary.LittleEndian.Uint32(properties[1:])), size)
		if window > maxWindow {
			return nil, errLarge
		}
		header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(properties[:1:1], uint32(window)), size)
		r, err := lzma.NewReader(bufio.NewReader(io.MultiReader(bytes.NewReader(header), in[0])))
		return io.NopCloser(r), err
	})
	sevenzip.RegisterDecompressor([]byte{0x21}, func(properties []byte, size uint64, in []io.ReadCloser) (io.ReadCloser, error) {
		if len(in) != 1 || len(properties) != 1 {
			return nil, errUnreadable
		}
		asked, err := lzma.DecodeDictCap(properties[0])
		if err != nil {
			return nil, err
		}
		window := min(uint64(asked), size)
		if window > maxWindow {
			return nil, errLarge
		}
		r, err := lzma.Reader2Config{DictCap: max(int(window), lzma.MinDictCap)}.NewReader2(bufio.NewReader(in[0]))
		return io.NopCloser(r), err
	})
})
