package scan

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/corpus"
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
	default:
		w, _ := compressor(format, &out, &queue{})
		_, _ = io.WriteString(w, content)
		_ = w.Close()
	}
	return out.String()
}

// opened describes all that is in data, at any depth.
func opened(t *testing.T, data string) (all string) {
	format, _ := formatOf([]byte(data))
	if format.isText() {
		return data
	}
	err := Unpack(format, strings.NewReader(data), 1<<30, func(m Member, content io.Reader) error {
		inner, err := io.ReadAll(content)
		all += fmt.Sprintf("%s %+v (%s)", format, m, opened(t, string(inner)))
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return all
}

func redacted(data string) (string, []Finding, error) {
	r := redact.New().KnownOnly()
	_ = r.AddSecret("S", secret)
	out, found, err := Content(r, Unpack, "f", []byte(data))
	return string(out), found, err
}

func TestAnArchiveIsWrittenAnewWithItsSecretsMasked(t *testing.T) {
	const mask = "[REDACTED:S]"
	for outer, inOuter := range map[Format]int{Gzip: 1, Zip: 1, Tar: 1, Xz: 0, Zstd: 0, Lz4: 0} {
		for inner, inInner := range map[Format]int{Gzip: 1, Zip: 2, Tar: 2, Xz: 1, Zstd: 1, Lz4: 1} {
			got, found, err := redacted(pack(outer, "a", secret, pack(inner, "b-"+secret, "", "is "+secret+"\n")))
			if want := pack(outer, "a", "", pack(inner, "b-"+mask, "", "is "+mask+"\n")); err != nil || opened(t, got) != opened(t, want) {
				t.Errorf("%s in %s: got %q, %v; want %q", inner, outer, got, err, want)
			}
			if want := inOuter + inInner; len(found) != want {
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
		deep: "nested", string(encrypted): "encrypted", pack(Gzip, "", "", "some text")[:20]: "EOF", pack(Zip, "a", "", "Rar!\x1a\x07"): "rar",
		pack(Xz, "", "", "some text")[:40]: "EOF", pack(Zstd, "", "", "some text")[:12]: "EOF", pack(Lz4, "", "", "some text")[:14]: "EOF",
	} {
		_, _, err := redacted(data)
		testkit.Contains(t, fmt.Sprint(err), why)
	}
	for _, format := range []Format{Gzip, Zip, Tar, Xz, Zstd, Lz4} {
		p := &pass{Scanner: Scanner{Redactor: redact.New().KnownOnly()}, ctx: t.Context(), unpack: Unpack, entries: 1, room: 99}
		testkit.Contains(t, fmt.Sprint(p.copy(io.Discard, strings.NewReader(pack(format, "a", "", strings.Repeat("a", 100))), "f", 0)), "expands")
	}
}

func TestWalkFollowsNoLink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"sub/a": "inside"})
	testkit.WriteFiles(t, outside, map[string]string{"key": "the key"})
	testkit.Symlink(t, outside, dir+"/link")
	var out strings.Builder
	for in, err := range Walk(dir) {
		if err = errors.Join(err, Scanner{Redactor: redact.New()}.CopyInput(t.Context(), &out, in, func(int) {})); err != nil {
			t.Error(err)
		}
	}
	if out.String() != outside+"inside" {
		t.Errorf("got %q", &out)
	}
}

func TestGlobs(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"a.log": "", "a.txt": "", "x/b.log": "", "x/y/c.log": "", "z/logs/d": ""})
	testkit.WriteFiles(t, outside, map[string]string{"key.log": ""})
	testkit.Symlink(t, outside, dir+"/link")
	for pattern, want := range map[string]string{
		"*.log": "a.log", "**/*.log": "a.log x/b.log x/y/c.log", "*/*.log": "x/b.log", "*/logs": "z/logs/d", "x/**": "b.log y/c.log", "a.{log,txt}": "a.log a.txt", "*/key.log": "",
	} {
		glob, err := ParseGlob(dir + "/" + pattern)
		var names []string
		for in := range glob.Walk(nil) {
			names = append(names, in.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%s matches %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func TestAllCoresWriteWhatOneWrites(t *testing.T) {
	log := strings.ReplaceAll(string(corpus.BuildLog(1<<20)), "returns the user", secret)
	var members bytes.Buffer
	w := tar.NewWriter(&members)
	for i := range 60 {
		content := log[i*1000 : i*3000]
		if i%20 == 10 {
			content = pack([]Format{Zip, Zstd, Lz4}[i/20], "log", "", log)
		}
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint(i, secret), Size: int64(len(content))})
		_, _ = io.WriteString(w, content)
	}
	_ = w.Close()
	data, r := pack(Gzip, "", "", members.String()), redact.New()
	_ = r.AddSecret("S", secret)
	want, wantFound, err := Content(r, Unpack, "f", []byte(data))

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var (
		got   bytes.Buffer
		found []Finding
	)
	err = errors.Join(err, Scanner{r, func(f Finding) { found = append(found, f) }}.copy(t.Context(), &got, strings.NewReader(data), "f"))
	if err != nil || !bytes.Equal(got.Bytes(), want) || !slices.Equal(found, wantFound) || len(found) < 100 {
		t.Errorf("%d bytes for %d, %d findings for %d, %v", got.Len(), len(want), len(found), len(wantFound), err)
	}
	if opened(t, got.String()) == "" {
		t.Error("the result is empty")
	}
}

func FuzzContent(f *testing.F) {
	for _, format := range []Format{Gzip, Zip, Tar, Xz, Zstd, Lz4} {
		f.Add(pack(format, secret, secret, secret))
	}
	f.Fuzz(func(t *testing.T, data string) {
		if got, _, err := redacted(data); err == nil && strings.Contains(got, secret) {
			t.Errorf("%q became %q", data, got)
		}
	})
}
