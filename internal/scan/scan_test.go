package scan

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

const secret = "plum-Tree-8841"

var modified = time.Date(2020, 1, 2, 3, 4, 6, 0, time.UTC)

// pack makes an archive of one file. Writing to a buffer does not fail.
func pack(format Format, name, remark, content string) string {
	var out bytes.Buffer
	switch format {
	case Gzip:
		w := gzip.NewWriter(&out)
		w.Comment = remark
		_, _ = io.WriteString(w, content)
		_ = w.Close()
	case Zip:
		w, header := zip.NewWriter(&out), &zip.FileHeader{Name: name, Comment: remark, Method: zip.Deflate, Modified: modified}
		header.SetMode(0o751)
		member, _ := w.CreateHeader(header)
		_, _ = io.WriteString(member, content)
		_ = w.Close()
	case Tar:
		w := tar.NewWriter(&out)
		_ = w.WriteHeader(&tar.Header{Name: name, Uname: remark, Size: int64(len(content)), Mode: 0o751, ModTime: modified})
		_, _ = io.WriteString(w, content)
		_ = w.Close()
	}
	return out.String()
}

func redacted(data string) (string, []Finding, error) {
	r := redact.New().KnownOnly()
	_ = r.AddSecret("S", secret)
	out, found, err := Content(r, Unpack, "f", []byte(data))
	return string(out), found, err
}

func TestAnArchiveIsWrittenAnewWithItsSecretsMasked(t *testing.T) {
	const mask = "[REDACTED:S]"
	for _, outer := range []Format{Gzip, Zip, Tar} {
		for _, inner := range []Format{Gzip, Zip, Tar} {
			got, found, err := redacted(pack(outer, "a", secret, pack(inner, "b-"+secret, "", "is "+secret+"\n")))
			if want := pack(outer, "a", "", pack(inner, "b-"+mask, "", "is "+mask+"\n")); err != nil || got != want {
				t.Errorf("%s in %s: got %q, %v; want %q", inner, outer, got, err, want)
			}
			if want := map[bool]int{true: 2, false: 3}[inner == Gzip]; len(found) != want {
				t.Errorf("%s in %s: found %v, want %d", inner, outer, found, want)
			}
		}
	}
}

func TestWhatFollowsATarIsScannedAndDropped(t *testing.T) {
	whole := pack(Tar, "a", "", "text")
	if got, found, err := redacted(whole + secret); got != whole || len(found) != 1 || err != nil {
		t.Errorf("got %q, %v, %v", got, found, err)
	}
}

func TestUTF16StaysUTF16(t *testing.T) {
	wide := func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }
	if got, _, err := redacted(wide("is " + secret + "\n")); got != wide("is [REDACTED:S]\n") || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhatCannotBeScannedIsAnError(t *testing.T) {
	deep, encrypted := "text", []byte(pack(Zip, "a", "", "text"))
	for range maxDepth + 1 {
		deep = pack(Gzip, "", "", deep)
	}
	encrypted[bytes.Index(encrypted, []byte("PK\x01\x02"))+8] |= 1
	for data, why := range map[string]string{
		deep: "nested", string(encrypted): "encrypted", pack(Gzip, "", "", "some text")[:20]: "EOF", pack(Zip, "a", "", "\x28\xb5\x2f\xfd"): "zstd",
	} {
		_, _, err := redacted(data)
		testkit.Contains(t, fmt.Sprint(err), why)
	}
	for _, format := range []Format{Gzip, Zip, Tar} {
		p := &pass{Scanner: Scanner{Redactor: redact.New().KnownOnly()}, unpack: Unpack, entries: 1, room: 99}
		testkit.Contains(t, fmt.Sprint(p.copy(io.Discard, strings.NewReader(pack(format, "a", "", strings.Repeat("a", 100))), "f", 0)), "expands")
	}
}

func TestWalkFollowsNoLink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"sub/a": "inside"})
	testkit.WriteFiles(t, outside, map[string]string{"key": "the key"})
	testkit.Symlink(t, outside, dir+"/link")
	var out strings.Builder
	err := Walk(dir, func(in Input) error { return Scanner{Redactor: redact.New()}.CopyInput(&out, in, func(int) {}) })
	if err != nil || out.String() != outside+"inside" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func FuzzContent(f *testing.F) {
	for _, format := range []Format{Gzip, Zip, Tar} {
		f.Add(pack(format, secret, secret, secret))
	}
	f.Fuzz(func(t *testing.T, data string) {
		if got, _, err := redacted(data); err == nil && strings.Contains(got, secret) {
			t.Errorf("%q became %q", data, got)
		}
	})
}
