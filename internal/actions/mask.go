package actions

import "io"

// MaskFilter returns a writer to dst that takes out each add-mask command, and
// gives its value to mask before anything that follows reaches dst. Of a line
// that is too long, mask gets only the start. Close closes dst.
//
// The runner never sees the command: it would mask Fumehood's messages too.
func MaskFilter(dst io.WriteCloser, mask func(value string, whole bool)) io.WriteCloser {
	return &maskFilter{dst, commandSplitter{take: func(c command, whole bool) bool {
		if c.name == "add-mask" {
			mask(c.data, whole)
		}
		return c.name == "add-mask"
	}}}
}

type maskFilter struct {
	dst   io.WriteCloser
	lines commandSplitter
}

func (f *maskFilter) Write(p []byte) (int, error) {
	f.lines.write(p)
	return len(p), f.flush()
}

func (f *maskFilter) flush() error {
	_, err := f.dst.Write(f.lines.text)
	f.lines.text = f.lines.text[:0]
	return err
}

func (f *maskFilter) Close() error {
	f.lines.settle()
	if err := f.flush(); err != nil {
		return err
	}
	return f.dst.Close()
}
