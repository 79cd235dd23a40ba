package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrTooLarge is wrapped by the error for content beyond its limit. That error
// reads well after "NAME is".
var ErrTooLarge = errors.New("larger than the limit")

// ReadAll returns all of r, undecoded, and refuses more than limit bytes without
// reading them.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil || int64(len(data)) <= limit:
		return data, err
	case limit < 1<<20:
		return nil, fmt.Errorf("%w of %d KiB", ErrTooLarge, limit>>10)
	}
	return nil, fmt.Errorf("%w of %d MiB", ErrTooLarge, limit>>20)
}

// Read is ReadAll for the named file, which may be a pipe.
func Read(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := ReadAll(f, limit)
	if errors.Is(err, ErrTooLarge) {
		return nil, fmt.Errorf("%s is larger than the %d KiB that such a file may be", name, limit>>10)
	}
	return data, err
}
