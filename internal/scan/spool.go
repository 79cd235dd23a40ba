package scan

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 4 << 20

// A spool holds what must be whole before it can be used: a member of a tar,
// whose header gives its size, and a zip or 7z, whose index is at its end.
type spool struct {
	memory int64
	data   []byte
	file   *os.File
	size   int64
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.size += int64(len(p)); s.size <= s.memory {
		s.data = append(s.data, p...)
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "fumehood-spool-"); err == nil {
			_ = os.Remove(s.file.Name()) // so that no way of ending leaves it behind; Windows refuses
			_, err = s.file.Write(s.data)
		}
	}
	if err == nil {
		n, err = s.file.Write(p)
	}
	if err != nil {
		return n, fmt.Errorf("a large part of it needs room in the temporary directory, which TMPDIR names: %w", err)
	}
	return n, nil
}

func (s *spool) content() *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return io.NewSectionReader(bytes.NewReader(s.data), 0, s.size)
}

// empty frees the file, and makes s ready for other content.
func (s *spool) empty() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	s.data, s.file, s.size = s.data[:0], nil, 0
}
