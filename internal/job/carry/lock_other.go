//go:build !unix

package carry

import "errors"

func lock(string) (release func() error, err error) { return nil, errors.ErrUnsupported }
