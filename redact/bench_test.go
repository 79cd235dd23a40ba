package redact

import (
	"bytes"
	"go/build"
	"io"
	"path/filepath"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/corpus"
)

func BenchmarkWriter(b *testing.B) {
	const size = 8 << 20
	source, err := corpus.Source(filepath.Join(build.Default.GOROOT, "src"), size)
	if err != nil {
		b.Fatal(err)
	}
	run := func(name string, text []byte) {
		b.Run(name, func(b *testing.B) {
			r := knowing(b, "plum-Tree-8841")
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := r.NewWriter(io.Discard).ReadFrom(bytes.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("log", corpus.BuildLog(size))
	run("source", source)
	run("transcript", corpus.Transcript(source, size))
	for _, flood := range corpus.Floods {
		run("flood/"+flood.Name, flood.Bytes(size/8))
	}
}
