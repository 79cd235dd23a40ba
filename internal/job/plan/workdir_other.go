//go:build !unix

package plan

import "os"

// workDir has no lock here, where it only ever holds a fetched commit.
type workDir struct{ path string }

func newWorkDir(parent string) (*workDir, error) {
	path, err := os.MkdirTemp(parent, "fumehood-run-")
	return &workDir{path}, err
}

func (w *workDir) remove() error { return os.RemoveAll(w.path) }
