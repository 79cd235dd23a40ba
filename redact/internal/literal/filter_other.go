//go:build !(amd64 || arm64) || purego

package literal

func (f *filter) mark(text []byte, marks []uint32) { f.markPortable(text, marks) }
