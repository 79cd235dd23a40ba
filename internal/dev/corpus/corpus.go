// Package corpus makes the inputs of benchmarks and property tests, always the same.
package corpus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// BuildLog makes up about size bytes of a CI job's output.
func BuildLog(size int) []byte {
	rng := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("api auth build cache client config handler http index key parser query router server session storage token user util worker")
	word := func() string { return words[rng.IntN(len(words))] }
	hash := func() string { return fmt.Sprintf("%016x%016x%08x", rng.Uint64(), rng.Uint64(), rng.Uint32()) }
	lines := []func() string{
		func() string { return fmt.Sprintf("ok  \texample.com/app/%s/%s\t%.3fs", word(), word(), rng.Float64()) },
		func() string { return fmt.Sprintf("=== RUN   Test_%s/%s_%d", word(), word(), rng.IntN(99)) },
		func() string {
			return fmt.Sprintf("go: downloading example.com/%s v1.%d.%d", word(), rng.IntN(40), rng.IntN(9))
		},
		func() string {
			return fmt.Sprintf("  \x1b[32m✓\x1b[0m %s returns the %s (%d ms)", word(), word(), rng.IntN(300))
		},
		func() string {
			return fmt.Sprintf("gcc -O2 -Wall -Iinclude -c src/%s/%s.c -o build/obj/%[2]s.o", word(), word())
		},
		func() string {
			return fmt.Sprintf("#%d sha256:%s %d.2MB / 48.1MB 0.4s done", rng.IntN(20), hash(), rng.IntN(48))
		},
		func() string {
			return fmt.Sprintf("npm http fetch GET 200 https://registry.example.com/%s %dms", word(), rng.IntN(900))
		},
		func() string {
			return fmt.Sprintf(`level=info msg="request served" path=/v1/%s status=200 bytes=%d`, word(), rng.IntN(9999))
		},
	}
	var log bytes.Buffer
	for n := 0; log.Len() < size; n++ {
		fmt.Fprintf(&log, "2026-01-01T10:%02d:%02d.%07dZ %s\n", n/6000%60, n/100%60, rng.IntN(1e7), lines[rng.IntN(len(lines))]())
	}
	return log.Bytes()
}

// Source returns about size bytes of the Go files beneath dir.
func Source(dir string, size int) ([]byte, error) {
	var all []byte
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(all) >= size:
			return fs.SkipAll
		case entry.Name() == "cmd": // mostly generated tables
			return fs.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && entry.Type().IsRegular():
			data, err := os.ReadFile(path)
			all = append(all, data...)
			return err
		}
		return nil
	})
	return all, err
}

// Transcript makes up about size bytes of an agent's JSON events, in which it reads source.
func Transcript(source []byte, size int) []byte {
	rng := rand.New(rand.NewPCG(2, 2))
	var events bytes.Buffer
	for events.Len() < size {
		start := rng.IntN(len(source))
		content, _ := json.Marshal(string(source[start:min(start+200+rng.IntN(4000), len(source))]))
		id := fmt.Sprintf("toolu_%016x", rng.Uint64())
		fmt.Fprintf(&events, `{"type":"assistant","content":[{"type":"tool_use","id":%q,"name":"Bash","input":{"command":"sed -n 1,80p main.go"}}],"usage":{"input_tokens":%d,"output_tokens":%d}}`+"\n", id, rng.IntN(90_000), rng.IntN(900))
		fmt.Fprintf(&events, `{"type":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%s}]}`+"\n", id, content)
	}
	return events.Bytes()
}

// Flood is a text made to keep a scanner busy.
type Flood struct{ Name, piece string }

// Floods lists them.
var Floods = []Flood{
	{"`key=` on one line", "key="}, {"`key=` in short lines", strings.Repeat("key=", 19) + "\n"}, {"`curl `", "curl "},
	{"`password:` lines", "password:\n"}, {"`eyJ`", "eyJ"}, {"`%25` escapes", "%25"}, {"key headers", "-----BEGIN PRIVATE KEY-----"},
}

// Bytes returns about size bytes of the flood.
func (f Flood) Bytes(size int) []byte { return bytes.Repeat([]byte(f.piece), size/len(f.piece)+1) }
