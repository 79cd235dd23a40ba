package scan

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// Format is a kind of archive, or of compression.
type Format string

// The formats that are opened.
const (
	Zip      Format = "zip"
	Tar      Format = "tar"
	SevenZip Format = "7z"
	Gzip     Format = "gzip"
	Xz       Format = "xz"
	Zstd     Format = "zstd"
	Bzip2    Format = "bzip2"
	Lz4      Format = "lz4"
)

// What else a file can be.
const (
	plainText Format = ""
	utf16LE   Format = "UTF-16LE"
	utf16BE   Format = "UTF-16BE"
	rar       Format = "rar"
)

func (f Format) isText() bool { return f == plainText || f == utf16LE || f == utf16BE }

// hasMembers tells an archive from the compression of one stream.
func (f Format) hasMembers() bool { return f == Zip || f == Tar || f == SevenZip }

// signatures are how files begin. A "?" stands for any byte.
var signatures = [...]struct {
	start  string
	format Format
}{
	{"\x1f\x8b\x08", Gzip},
	{"PK\x03\x04", Zip},
	{"\xfd7zXZ\x00", Xz},
	{"\x28\xb5\x2f\xfd", Zstd},
	{"\x50\x2a\x4d\x18", Zstd}, // an index, as pzstd writes before each frame
	{"BZh?1AY&SY", Bzip2},
	{"\x04\x22\x4d\x18", Lz4},
	{"\x02\x21\x4c\x18", Lz4},
	{"7z\xbc\xaf\x27\x1c", SevenZip},
	{"Rar!\x1a\x07", rar},
}

const tarMagicEnd = 262

// formatOf goes by the start of a file. If that is not certain, more of it may change the answer.
func formatOf(head []byte) (_ Format, certain bool) {
	certain = true
	for _, s := range &signatures {
		same := 0
		for same < min(len(head), len(s.start)) && (s.start[same] == head[same] || s.start[same] == '?') {
			same++
		}
		if same == len(s.start) {
			return s.format, true
		}
		certain = certain && same < len(head)
	}
	switch {
	case len(head) >= tarMagicEnd && string(head[tarMagicEnd-5:tarMagicEnd]) == "ustar":
		return Tar, true
	case bytes.HasPrefix(head, []byte("\xff\xfe")) && looksWide(head[2:], 1):
		return utf16LE, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")) && looksWide(head[2:], 0):
		return utf16BE, true
	}
	return plainText, certain && bytes.IndexByte(head, 0) < 0 // a NUL ends the name in a tar's header
}

const sniffSize = 512

// sniff returns the format of the input. It does not wait beyond the first
// line, nor through a pause in what looks like text.
func sniff(in *bufio.Reader) (Format, error) {
	for size := 1; ; size = in.Buffered() + 1 {
		_, err := in.Peek(size)
		head, _ := in.Peek(in.Buffered())
		format, certain := formatOf(head)
		paused := errors.Is(err, errPause)
		switch {
		case errors.Is(err, errInterrupted) && format == plainText:
			return format, nil // the next read fails again, once the head has been taken in
		case err != nil && !paused && !errors.Is(err, io.EOF):
			return "", err
		case errors.Is(err, io.EOF), len(head) >= tarMagicEnd, bytes.IndexByte(head, '\n') >= 0, paused && certain:
			return format, nil
		}
	}
}

// looksWide guards against a false byte order mark, which would turn plain text
// into characters that no rule knows. Text in UTF-16 has NULs, at least in its
// line ends.
func looksWide(head []byte, zeroAt int) bool {
	for i := zeroAt; i < min(len(head), sniffSize); i += 2 {
		if head[i] == 0 {
			return true
		}
	}
	return false
}

// contentName names what a compressed file holds, for the rules that go by a file's type.
func contentName(name string) string {
	for _, suffix := range [...]string{".gz", ".xz", ".zst", ".bz2", ".lz4"} {
		if trimmed, ok := strings.CutSuffix(name, suffix); ok {
			return name + "!" + trimmed[strings.LastIndexAny(trimmed, `/\!`)+1:]
		}
	}
	return name
}
