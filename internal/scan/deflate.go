package scan

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

const (
	deflateChunk  = 256 << 10
	deflateWindow = 32 << 10
)

// A deflater compresses on all cores. Chunks of a fixed size are compressed
// apart, each with the end of the one before as its dictionary.
type deflater struct {
	dst   io.Writer
	jobs  *queue
	chunk []byte
	known int // the bytes at the start of chunk that are only its dictionary
}

var flateWriters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	return w
}}

func (d *deflater) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := min(len(rest), d.known+deflateChunk-len(d.chunk))
		if d.chunk, rest = append(d.chunk, rest[:size]...), rest[size:]; len(rest) == 0 {
			break
		}
		chunk, known := d.chunk, d.known
		d.chunk, d.known = append(make([]byte, 0, deflateWindow+deflateChunk), chunk[len(chunk)-deflateWindow:]...), deflateWindow
		if err := d.jobs.add(func(t *turn) {
			packed := deflated(chunk[:known], chunk[known:], (*flate.Writer).Flush)
			t.do(func() error { _, err := d.dst.Write(packed); return err })
		}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (d *deflater) Close() error {
	packed := deflated(d.chunk[:d.known], d.chunk[d.known:], (*flate.Writer).Close)
	err := d.jobs.wait()
	if err == nil {
		_, err = d.dst.Write(packed)
	}
	return err
}

func deflated(dictionary, data []byte, end func(*flate.Writer) error) []byte {
	w := flateWriters.Get().(*flate.Writer)
	defer flateWriters.Put(w)
	out := bytes.NewBuffer(make([]byte, 0, len(data)/4))
	w.ResetDict(out, dictionary)
	_, _ = w.Write(data) // a Buffer cannot fail
	_ = end(w)
	return out.Bytes()
}

// gzipWriter frames a deflater's output as RFC 1952 says, with no name and no time.
type gzipWriter struct {
	deflater
	sum, size uint32
}

func newGzipWriter(dst io.Writer, jobs *queue) (io.WriteCloser, error) {
	_, err := io.WriteString(dst, "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff")
	return &gzipWriter{deflater: deflater{dst: dst, jobs: jobs}}, err
}

func (g *gzipWriter) Write(p []byte) (int, error) {
	g.sum, g.size = crc32.Update(g.sum, crc32.IEEETable, p), g.size+uint32(len(p))
	return g.deflater.Write(p)
}

func (g *gzipWriter) Close() error {
	if err := g.deflater.Close(); err != nil {
		return err
	}
	return binary.Write(g.dst, binary.LittleEndian, [2]uint32{g.sum, g.size})
}
