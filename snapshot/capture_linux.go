package snapshot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// maxBuffered is the size up to which a file is held in memory, so that it
// need not be written if the store has it already.
const maxBuffered = 4 << 20

// capture reads src and, unless dst is nil, lays it out there.
func capture(ctx context.Context, src Source, opts Options, dst *destination) (Manifest, error) {
	root, err := openDir(src.dir)
	if err != nil {
		return nil, err
	}
	defer root.close()
	var out *layout
	var skip string
	if dst != nil {
		if out, err = openLayout(dst); err != nil {
			return nil, err
		}
		defer out.close()
		skip = within(dst.dir(), src.dir)
	}
	paths, err := src.list(ctx, root, skip, opts.MaxFiles)
	if err != nil {
		return nil, err
	}
	m := make(Manifest, len(paths))
	for i, path := range paths {
		m[i].Path = path
	}
	if err := checkSize(ctx, root, m, opts.MaxBytes); err != nil {
		return nil, err
	}
	var total atomic.Int64
	err = inParallel(ctx, m, func(ctx context.Context, entries entrySeq) error {
		r := reader{opts: opts, total: &total, source: cursor{root: root}}
		defer r.source.close()
		if out != nil {
			r.out = out.newWriter()
			defer r.out.tree.close()
		}
		for e := range entries {
			if err := r.read(ctx, e); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(m, func(e Entry) bool { return e.Kind == "" }), nil
}

// checkSize refuses a source over the limit before any of it is read. Files can
// still grow, so the readers count again, and it is they who report a fault.
func checkSize(ctx context.Context, root fd, m Manifest, limit int64) error {
	var total atomic.Int64
	return inParallel(ctx, m, func(_ context.Context, entries entrySeq) error {
		source := cursor{root: root}
		defer source.close()
		for e := range entries {
			var st unix.Stat_t
			dirPath, name := splitPath(e.Path)
			dir, err := source.enter(dirPath)
			if err != nil || unix.Fstatat(int(dir), name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || !isRegular(&st) {
				continue
			}
			if err := addSize(&total, st.Size, limit); err != nil {
				return fmt.Errorf("snapshot of %q: %w", e.Path, err)
			}
		}
		return nil
	})
}

func addSize(total *atomic.Int64, size, limit int64) error {
	if size > limit || total.Add(size) > limit {
		return fmt.Errorf("%w: more than %d bytes in all", ErrTooLarge, limit)
	}
	return nil
}

// reader is one goroutine's share of a capture.
type reader struct {
	opts   Options
	total  *atomic.Int64 // bytes, across all readers
	source cursor
	out    *writer // nil when only hashing
	buf    []byte
}

// refusal is an error of Options.Inspect, which is passed on as it is.
type refusal struct{ error }

// read fills in e, whose Kind stays empty if there is nothing to record.
func (r *reader) read(ctx context.Context, e *Entry) error {
	err := r.readEntry(ctx, e)
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.error
	}
	if err != nil {
		return fmt.Errorf("snapshot of %q: %w", e.Path, err)
	}
	return nil
}

func (r *reader) readEntry(ctx context.Context, e *Entry) error {
	dirPath, name := splitPath(e.Path)
	dir, err := r.source.enter(dirPath)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	// What a name is shows only in opening it: it could change after any check.
	for range 100 {
		file, err := dir.open(name, unix.O_RDONLY, 0)
		if err == nil {
			defer file.close()
			return r.readFile(ctx, e, file)
		}
		if errors.Is(err, unix.ELOOP) {
			if err = r.readLink(e, dir, name); errors.Is(err, errNotLink) {
				continue
			}
			return err
		}
		if isAbsent(err) || errors.Is(err, unix.ENXIO) { // the latter is a socket
			return nil
		}
		return err
	}
	return errors.New("it keeps changing between a file and a link; stop what is writing to the directory")
}

var errNotLink = errors.New("no longer a link")

func (r *reader) readLink(e *Entry, dir fd, name string) error {
	buf := r.buffer(maxPathLen + 1)
	n, err := unix.Readlinkat(int(dir), name, buf)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return errNotLink
	}
	if err != nil {
		return err
	}
	e.Kind, e.Target = Symlink, string(buf[:n])
	if err := r.inspect(e, strings.NewReader(e.Target)); err != nil || r.out == nil {
		return err
	}
	return r.out.putLink(e)
}

// readFile reads no more than the size that it first sees, so a file that
// keeps growing neither holds it up nor passes the limit.
func (r *reader) readFile(ctx context.Context, e *Entry, file fd) error {
	st, err := file.stat()
	if err != nil || !isRegular(&st) {
		return err
	}
	if err := addSize(r.total, st.Size, r.opts.MaxBytes); err != nil {
		return err
	}
	if e.Kind = Regular; st.Mode&unix.S_IXUSR != 0 {
		e.Kind = Executable
	}
	if st.Size > maxBuffered {
		return r.stream(e, readUntilDone(ctx, file, st.Size))
	}
	content := r.buffer(int(st.Size))
	n, err := file.ReadAt(content, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	content = content[:n]
	e.Size, e.Sum = int64(n), sha256.Sum256(content)
	if err := r.inspect(e, bytes.NewReader(content)); err != nil || r.out == nil {
		return err
	}
	return r.out.putFile(e, content)
}

// stream hashes, inspects and copies a large file in one pass.
func (r *reader) stream(e *Entry, content io.Reader) error {
	copyTo := func(dst io.Writer) error {
		hash := sha256.New()
		tee := &strictTee{src: content, dst: io.MultiWriter(hash, dst)}
		refused := r.inspect(e, tee)
		for buf := r.buffer(chunkSize); refused == nil && tee.err == nil; {
			_, _ = tee.Read(buf) // tee keeps the error
		}
		if tee.err != nil && !errors.Is(tee.err, io.EOF) {
			return tee.err
		}
		e.Size, e.Sum = tee.n, Digest(hash.Sum(nil))
		return refused
	}
	if r.out == nil {
		return copyTo(io.Discard)
	}
	return r.out.putStream(e, copyTo)
}

func (r *reader) inspect(e *Entry, content io.Reader) error {
	if r.opts.Inspect != nil {
		if err := r.opts.Inspect(e.Path, content); err != nil {
			return refusal{err}
		}
	}
	return nil
}

func (r *reader) buffer(size int) []byte {
	r.buf = slices.Grow(r.buf[:0], size)
	return r.buf[:size]
}

// strictTee is an io.TeeReader whose first error is final, so that an Inspect
// that ignores one cannot leave a hole in the copy.
type strictTee struct {
	src io.Reader
	dst io.Writer
	n   int64
	err error
}

func (t *strictTee) Read(p []byte) (n int, err error) {
	if t.err == nil {
		n, t.err = t.src.Read(p)
		if _, err := t.dst.Write(p[:n]); err != nil {
			t.err = err
		}
		t.n += int64(n)
	}
	return n, t.err
}

// readUntilDone reads up to size bytes of file, unless ctx ends first.
func readUntilDone(ctx context.Context, file fd, size int64) io.Reader {
	return cancellable{ctx, io.NewSectionReader(file, 0, size)}
}

type cancellable struct {
	ctx context.Context
	src io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.src.Read(p)
}
