package textfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/textfile"
)

func TestEverySavedFormReadsTheSame(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":           "aé\nb\n",
		"BOM":             "\ufeffaé\nb\n",
		"CRLF":            "aé\r\nb\r\n",
		"CR":              "aé\rb\r",
		"UTF-16LE":        "\xff\xfea\x00\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":        "\xfe\xff\x00a\x00\xe9\x00\n\x00b\x00\n",
		"UTF-16LE no BOM": "a\x00\xe9\x00\n\x00b\x00\n\x00",
	} {
		if got, err := textfile.Decode([]byte(saved)); err != nil || string(got) != "aé\nb\n" {
			t.Errorf("%s: Decode = %q, %v", name, got, err)
		}
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, saved := range []string{"caf\xe9", "\ufeffcaf\xe9", "\x00", "ab\x00c", "\xff\xfea\x00b"} {
		if _, err := textfile.Decode([]byte(saved)); !errors.Is(err, textfile.ErrNotText) {
			t.Errorf("Decode(%q) = %v, want ErrNotText", saved, err)
		}
	}
}

func TestReadAllStopsAtItsLimit(t *testing.T) {
	if got, err := textfile.ReadAll(strings.NewReader("1234"), 4); err != nil || string(got) != "1234" {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	long := strings.NewReader("123456789")
	if got, err := textfile.ReadAll(long, 4); !errors.Is(err, textfile.ErrTooLarge) || got != nil || long.Len() != 4 {
		t.Errorf("past the limit: %q, %v, with %d bytes unread", got, err, long.Len())
	}
}
