package textfile

import (
	"fmt"
	"io"
	"os"
)

// Read returns the undecoded content of the named file, which may be a pipe,
// and refuses one of more than limit bytes without reading it all.
func Read(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the %d KiB that such a file may be", name, limit>>10)
	}
	return data, err
}
