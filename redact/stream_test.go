package redact

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/fumehood/fumehood/internal/dev/corpus"
)

func TestAPromptOrProgressIsReleased(t *testing.T) {
	r := knowing(t, "plum-Tree-8841")
	for _, text := range []string{
		"Password: ", "Password: \n...", "Enter your API key: ", "Continue? [y/N] ", "....", "tests/test_api.py ..F..", "Working...", "\r 45% [=====>      ]", "\r[####    ] 70%",
		"Downloading 12 MB\r", "\x1b[32m.\x1b[0m\x1b[32m.\x1b[0m", "\rReceiving objects:  99.5%\x1b[K", "----------", "$ ", "⠙ waiting ", "token is here. More? ",
	} {
		for _, before := range []string{"", wrap(b64(random(seeded(), 48)), 64, "", "\n")} {
			var out bytes.Buffer
			w := r.NewWriter(&out)
			_, _ = io.WriteString(w, before+text)
			if err := w.Release(); err != nil || out.String() != before+text && (before == "" || strings.Trim(text, "-") != "") {
				t.Errorf("of %q, %q was released, %v", before+text, &out, err)
			}
		}
	}
}

// With a pause at any place, the output must be what it is without one.
func TestNoStartOfASecretIsReleased(t *testing.T) {
	const secret = "p@ss (w0rd)/9%x-plum"
	r, rng := knowing(t, secret), seeded()
	texts := slices.Sorted(maps.Keys(gaps()))
	for _, name := range slices.Sorted(maps.Keys(printings)) {
		texts = append(texts, printings[name](secret))
	}
	texts = append(texts, random(rng, 52)+"JQQJ9"+random(rng, 27), strings.ToLower(random(rng, 14))+".atlasv1."+strings.ToLower(random(rng, 64)))
	long := random(rng, 9) + "!" + random(rng, 9) + " " + random(rng, 9) + "~" + random(rng, 18)
	_ = r.AddSecret("L", long)
	for _, text := range append(texts, long[3:40], long[:30]+"\n"+long[30:]) {
		text = "out: " + text + "\n"
		want := masked(r, text)
		for at := 1; at < len(text); at += 1 + len(text)/100 {
			var out bytes.Buffer
			w := r.NewWriter(&out)
			_, _ = io.WriteString(w, text[:at])
			_ = w.Release()
			_, _ = io.WriteString(w, text[at:])
			if _ = w.Close(); out.String() != want {
				t.Errorf("with a pause after %q: got %q, want %q", text[:at], &out, want)
				break
			}
		}
	}
}

func TestAnInterruptionKeepsTheLineButNotHalfASecret(t *testing.T) {
	r, token := knowing(t, "plum-Tree-8841"), "ghp_"+random(seeded(), 36)
	for text, want := range map[string]string{
		"last words": "last words", "is plum-Tree-88": "is [REDACTED:unfinished]", "is plum-Tree-8841": "is [REDACTED:S]",
		"a\nis " + token[:20]: "a\nis [REDACTED:unfinished]", "is " + token: "is [REDACTED:github-pat]",
	} {
		var out bytes.Buffer
		w := r.NewWriter(&out)
		_, _ = io.WriteString(w, text)
		if err := w.Interrupt(); err != nil || out.String() != want {
			t.Errorf("%q became %q, %v", text, &out, err)
		}
	}
}

// pieces reads in sizes of its own, so that blocks end at every kind of place.
type pieces struct {
	io.Reader
	size func() int
}

func (p pieces) Read(b []byte) (int, error) { return p.Reader.Read(b[:min(len(b), p.size())]) }

func TestAllCoresGiveWhatOneGives(t *testing.T) {
	const secret = "plum-Tree-8841"
	r, rng := knowing(t, secret), seeded()
	parts := slices.Concat(harmless, slices.Sorted(maps.Keys(gaps())))
	for _, name := range slices.Sorted(maps.Keys(printings)) {
		parts = append(parts, printings[name](secret))
	}
	var text strings.Builder
	parts = append(parts, strings.Split(string(corpus.BuildLog(10_000)), "\n")...)
	parts = append(parts, "the token", "", "= "+random(rng, 32), "key", "password:", "  "+random(rng, 20), "https://a")
	for text.Len() < 2<<20 {
		if text.WriteString(parts[rng.IntN(len(parts))] + "\n"); rng.IntN(2000) == 0 {
			text.WriteString(strings.Repeat("word ", 20_000))
		}
	}
	want, wantFindings := r.Redact(text.String())
	var (
		out      strings.Builder
		findings []Finding
	)
	w := r.NewWriter(&out, OnFinding(func(f Finding) { findings = append(findings, f) }))
	w.workers = 3
	n, err := w.relayFrom(pieces{strings.NewReader(text.String()), func() int { return 1 + rng.IntN(3*minBlock) }})
	if _ = w.Close(); err != nil || int(n) != text.Len() || out.String() != want.String() || !slices.Equal(findings, wantFindings) {
		t.Errorf("read %d of %d bytes, %v; %d findings for %d", n, text.Len(), err, len(findings), len(wantFindings))
	}

	if got, _ := split(r, text.String(), func() int { return 1 + rng.IntN(60) }); got != want.String() {
		t.Error("line by line, the output is another")
	}

	w = r.NewWriter(io.Discard, OnAllCores())
	if _, err := w.ReadFrom(io.MultiReader(strings.NewReader(text.String()[:1<<19]), iotest.ErrReader(io.ErrNoProgress))); err != io.ErrNoProgress { //nolint:errorlint // it must come back as it is
		t.Errorf("the reader's error became %v", err)
	}
}
