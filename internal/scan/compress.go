package scan

import (
	"bufio"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// maxWindow bounds the history that compressed data may ask to be kept in memory.
const maxWindow = 128 << 20

// decompress returns the content of src, and the text in its header.
func decompress(format Format, src io.Reader) (content io.ReadCloser, remarks string, err error) {
	in := bufio.NewReaderSize(src, 32<<10)
	switch format {
	case Gzip:
		r, err := gzip.NewReader(in)
		if err != nil {
			return nil, "", err
		}
		return r, r.Name + "\n" + r.Comment + "\n" + string(r.Extra), nil
	case Xz:
		r, err := xz.ReaderConfig{DictCap: maxWindow}.NewReader(in)
		return io.NopCloser(r), "", err
	case Zstd:
		r, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, "", err
		}
		return r.IOReadCloser(), "", nil
	case Lz4:
		return io.NopCloser(lz4.NewReader(in)), "", nil
	}
	return io.NopCloser(bzip2.NewReader(in)), "", nil
}

// compressor returns a writer whose output depends on nothing but what is written to it.
func compressor(format Format, dst io.Writer, deflating *queue) (io.WriteCloser, error) {
	switch format {
	case Xz:
		buffered := bufio.NewWriterSize(dst, 32<<10)
		w, err := xz.NewWriter(buffered)
		return flushed{w, buffered}, err
	case Zstd:
		return zstd.NewWriter(dst, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	case Lz4:
		w := lz4.NewWriter(dst)
		return w, w.Apply(lz4.BlockSizeOption(lz4.Block256Kb))
	}
	return newGzipWriter(dst, deflating)
}

// flushed is a writer with a buffer behind it.
type flushed struct {
	io.WriteCloser
	buffer *bufio.Writer
}

func (f flushed) Close() error {
	if err := f.WriteCloser.Close(); err != nil {
		return err
	}
	return f.buffer.Flush()
}
