//go:build !(amd64 || arm64) || purego

package decode

func classify(text []byte, words []markWord) { classifyPortable(text, words) }

func (*View) undoStretch(int) bool { return false }
