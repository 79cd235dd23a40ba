// Package textfile reads files as people save them, and shows text so that
// people see what it holds.
package textfile

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText reports content that is neither UTF-8 nor UTF-16.
var ErrNotText = errors.New("the file is not UTF-8 or UTF-16 text; save it as UTF-8")

// Decode returns data as UTF-8 with LF line ends and no byte order mark.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked(data)), data)
	halfAUnit := len(data)%2 != 0 && bytes.HasSuffix(text, replacement) && !bytes.HasSuffix(data, replacement)
	if err != nil || halfAUnit || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, ErrNotText
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}

var replacement = []byte("\ufffd")

// unmarked returns the decoder for data without a byte order mark. The first
// release opened UTF-16 that begins with an ASCII character, and such policy
// files must keep opening.
func unmarked(data []byte) transform.Transformer {
	switch bytes.IndexByte(data[:min(2, len(data))], 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
