package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
)

// Source is a directory and a choice of the files in it. Sockets, devices,
// FIFOs and empty directories are never part of a snapshot.
type Source struct {
	dir   string
	paths []string
	all   bool
}

// Dir chooses all that lies beneath dir, except whatever is named ".git",
// which holds history and often credentials.
func Dir(dir string) Source { return Source{dir: dir, all: true} }

// Files chooses the slash-separated paths beneath dir. A path that is absent,
// is a directory or lies behind a symbolic link is left out.
func Files(dir string, paths []string) Source { return Source{dir: dir, paths: paths} }

// The limits that apply where [Options] names none.
const (
	DefaultMaxFiles = 1_000_000
	DefaultMaxBytes = 16 << 30
)

// ErrTooLarge is wrapped by the error for a source that passes a limit.
var ErrTooLarge = errors.New("too large to snapshot")

// Options adjust how a source is read. The zero value is ready to use.
type Options struct {
	MaxFiles int   // files and links together
	MaxBytes int64 // the content of all files together

	// Inspect, if set, is given each file's content and each link's target:
	// the bytes that the snapshot holds, whatever the source holds by then.
	// An error ends the snapshot and keeps that file out of the store.
	// Inspect is called from several goroutines at once and must not keep
	// content, which it need not read to the end.
	Inspect func(path string, content io.Reader) error
}

func (o Options) withDefaults() Options {
	o.MaxFiles = cmp.Or(o.MaxFiles, DefaultMaxFiles)
	o.MaxBytes = cmp.Or(o.MaxBytes, DefaultMaxBytes)
	return o
}

// Hash returns the manifest that [Store.Create] would, and stores nothing.
func Hash(ctx context.Context, src Source, opts Options) (Manifest, error) {
	return capture(ctx, src, opts.withDefaults(), nil)
}
