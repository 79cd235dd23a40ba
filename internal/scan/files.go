package scan

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// smallFile is the size up to which files are read beside one another. A larger
// one has all cores to itself.
const smallFile = 1 << 20

// Each calls work for each input, on all cores, and then done with its error.
// The findings and the calls of done come in the order of the inputs. It
// returns all errors.
func (s Scanner) Each(ctx context.Context, inputs Inputs, work func(Scanner, Input) error, done func(Input, error)) error {
	var all []error
	jobs := newQueue(4)
	for in, err := range inputs {
		if ctx.Err() != nil {
			break
		}
		alone := in.size < 0 || in.size > smallFile
		if alone {
			_ = jobs.wait() // no step fails
		}
		_ = jobs.add(func(t *turn) {
			if err == nil {
				if err = work(s.inTurn(t), in); err != nil {
					err = fmt.Errorf("%s: %w", in.Path, err)
				}
			}
			t.do(func() error {
				if done(in, err); err != nil {
					all = append(all, err)
				}
				return nil
			})
		})
		if alone {
			_ = jobs.wait()
		}
	}
	_ = jobs.wait()
	return errors.Join(append(all, ctx.Err())...)
}

// CopyInput writes in to dst, redacted, and tells progress how many bytes it
// has read. To only scan, give io.Discard. An archive is written anew, with
// nothing but its members. After an error, what was written is redacted but not whole.
func (s Scanner) CopyInput(ctx context.Context, dst io.Writer, in Input, progress func(n int)) error {
	name := filepath.ToSlash(in.Path)
	s.label(filepath.ToSlash(in.Name), name)
	if in.Link {
		target, err := os.Readlink(in.Path)
		return errors.Join(err, s.copy(ctx, dst, strings.NewReader(target), name))
	}
	if in.size < 0 {
		pipe, stop := newLive(ctx, func() (io.ReadCloser, error) { return in.open() }, progress)
		defer stop()
		return s.copy(ctx, dst, pipe, name)
	}
	file, err := in.open()
	if err != nil {
		return err
	}
	defer file.Close()
	return s.copy(ctx, dst, watched{ctx, file, in.size, progress}, name)
}

// CopyStream is CopyInput for a file that is open, such as stdin. When a pipe
// pauses in the middle of a line, what cannot be the start of a secret is written.
func (s Scanner) CopyStream(ctx context.Context, dst io.Writer, src *os.File, name string) error {
	if info, err := src.Stat(); err == nil && info.Mode().IsRegular() {
		return s.copy(ctx, dst, watched{ctx, src, info.Size(), func(int) {}}, name)
	}
	pipe, stop := newLive(ctx, func() (io.ReadCloser, error) { return io.NopCloser(src), nil }, func(int) {})
	defer stop()
	return s.copy(ctx, dst, pipe, name)
}

// watched is a regular file whose reading is counted, and ends with ctx.
type watched struct {
	ctx      context.Context
	file     *os.File
	size     int64
	progress func(int)
}

func (w watched) Size() int64 { return w.size }

func (w watched) Read(b []byte) (int, error) { return w.count(w.file.Read(b)) }

func (w watched) ReadAt(b []byte, offset int64) (int, error) {
	return w.count(w.file.ReadAt(b, offset))
}

func (w watched) count(n int, err error) (int, error) {
	if w.progress(n); w.ctx.Err() != nil {
		return 0, errInterrupted
	}
	return n, err
}

// WriteAtomically makes the file name beneath root from what write writes, or
// leaves nothing there.
func WriteAtomically(ctx context.Context, root *os.Root, name string, write func(io.Writer) error) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(name), ".fumehood-"+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	// A process that has been told to stop may not get as far as the removal below.
	defer context.AfterFunc(ctx, func() { _ = root.Remove(temp) })()
	if err = errors.Join(write(file), file.Close(), ctx.Err()); err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}
