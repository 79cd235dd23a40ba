//go:build !unix

package job

import "errors"

type workDir struct{ path string }

func newWorkDir(string) (*workDir, error) { return nil, errors.ErrUnsupported }

func (*workDir) remove() error { return nil }
