package redact

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestEveryExcerptOfASecretIsMasked(t *testing.T) {
	rng := seeded()
	for _, alphabet := range []string{alnum, hexDigits, alnum[26:52], alnum[52:], alnum + "+/", alnum + "!#(^"} {
		for range 10 {
			secret := drawn(rng, alphabet, 48)
			r := knowing(t, secret).KnownOnly()
			for start := 0; start+minExcerpt <= len(secret); start++ {
				for _, end := range []int{start + minExcerpt, len(secret)} {
					if got, found := r.Redact("<" + secret[start:end] + ">"); got.String() != "<[REDACTED:S]>" || len(found) != 1 || !found[0].Known {
						t.Fatalf("%s[%d:%d] became %q, with %v", secret, start, end, got, found)
					}
				}
			}
			if text := "<" + secret[5:20] + ">"; masked(r, text) != text {
				t.Errorf("15 bytes of %s are masked", secret)
			}
		}
	}
}

func TestAWrappedSecretIsMaskedOnBothLines(t *testing.T) {
	secret := drawn(seeded(), alnum, 48)
	r := knowing(t, secret)
	for at := gram; at <= len(secret)-gram; at++ {
		if got := masked(r, "is "+secret[:at]+"\r\n| "+secret[at:]+" ok"); got != "is [REDACTED:S]\r\n| [REDACTED:S] ok" {
			t.Errorf("wrapped after %d bytes: %q", at, got)
		}
	}
	if text := b64("cut: " + secret[:30]); !strings.Contains(masked(r, text), "[REDACTED:S]") {
		t.Errorf("%q passed", text)
	}
}

func TestWhatIsPublicInASecretPasses(t *testing.T) {
	rng := seeded()
	v, encode := drawn(rng, alnum, 40), base64.RawURLEncoding.EncodeToString
	claims := encode([]byte(`{"alg":"RS256","kid":"`+drawn(rng, hexDigits, 20)+`"}`)) + "." + encode([]byte(`{"iss":"a"}`)) + "."
	for public, secret := range map[string]string{
		"pdl_live_apikey_" + v[:3]:            "pdl_live_apikey_" + v,
		"sk-ant-api03-" + v[:4]:               "sk-ant-api03-" + v,
		"xoxb-2718281828459-3141592653589-":   "xoxb-2718281828459-3141592653589-" + v,
		"production-database-password":        "production-database-password-" + v,
		"https://hooks.example.com/services/": "https://hooks.example.com/services/" + v,
		"@db.internal.example.com:5432/shop":  "postgres://app:" + v + "@db.internal.example.com:5432/shop",
		"0123456789abcdefghij":                v + "0123456789abcdefghij",
		claims:                                claims + v,
		"MIIEvQIBADANBgkqhkiG9w0BAQEFAASC":    "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQ" + v,
	} {
		r := knowing(t, secret).KnownOnly()
		if got, _ := r.Redact(public + "\n"); got.String() != public+"\n" {
			t.Errorf("%q became %q", public, got)
		}
		if got, _ := r.Redact(v[10:30]); got.String() != "[REDACTED:S]" {
			t.Errorf("an excerpt of %q became %q", secret, got)
		}
	}
}

func TestAnExcerptOfAFileIsMaskedAndStopsNothing(t *testing.T) {
	line := drawn(seeded(), alnum, 64)
	r := knowing(t, "-----BEGIN KEY-----\n"+line+"\n-----END KEY-----")
	got, found := r.Redact(line[9:40])
	if got.String() != "[REDACTED:S]" || len(found) != 1 || found[0].Known {
		t.Errorf("got %q, with %v", got, found)
	}
}

func TestACommittedExcerptVouchesOnlyForExcerpts(t *testing.T) {
	secret, r := drawn(seeded(), alnum, 48), New()
	r.AddEnviron([]string{"A_TOKEN=" + secret})
	if err := r.Tolerate(func(scan func(io.Reader) error) error { return scan(strings.NewReader(secret[:20])) }); err != nil {
		t.Fatal(err)
	}
	excerpt, _ := r.KnownOnly().Scan(strings.NewReader(secret[:20]))
	whole, _ := r.KnownOnly().Scan(strings.NewReader(secret))
	if len(excerpt) != 0 || len(whole) != 1 {
		t.Errorf("the excerpt gives %v, and the whole %v", excerpt, whole)
	}
}

func TestPlainPasswordsAreKnownToo(t *testing.T) {
	for variable, secret := range map[string]bool{
		"DB_PASSWORD=xkqzvbnwprtmjhd": true, "DB_PASSWORD=blue-tiger-moon": true, "DB_PASSWORD=402917385561203": true, "DB_PASS=sunshine": true,
		"DB_PASSWORD=x7#kq2": true, "SIGNING_KEY=xkqzvbnwprt": true, "DB_URL=mysql://a:blue-tiger@h/d": true, "DB_URL=mysql://a:x7/k#q2zz@h/d": true,
		"DB_PASSWORD=postgres": false, "DB_PASSWORD=test-password": false, "DB_PASSWORD=12345678": false, "TOKEN_POLICY=fail-fast": false, "USE_AUTH=whenever": false,
	} {
		if got := len(New().AddEnviron([]string{variable})) > 0; got != secret {
			t.Errorf("%s is taken for a secret: %v", variable, got)
		}
	}
}

func TestTheFieldsOfDeclaredJSON(t *testing.T) {
	const value = `{"DB_LOGIN":"plum-Tree-1","HOOK_ID":"plum-Tree-2","PIN":73914682,"login":["plum-Tree-3"],"NESTED":"{\"a\":\"plum-Tree-4\"}",` +
		`"ENV":"A=1\nDB_PASSWORD=plum-Tree-5","type":"service_account","token_uri":"https://example.com/token","project_id":"shop-123"}`
	const text, public = "plum-Tree-1 plum-Tree-2 73914682 plum-Tree-3 plum-Tree-4 plum-Tree-5", " service_account https://example.com/token shop-123"
	if got := withBlocks(masked(knowing(t, value), text+public)); got != "█ █ █ █ █ █"+public {
		t.Errorf("got %q", got)
	}
	guessing := New()
	guessing.AddEnviron([]string{"A_CREDENTIALS=" + value})
	if got := masked(guessing, text); got != text {
		t.Errorf("a guess made %q", got)
	}
}

func FuzzAddSecret(f *testing.F) {
	for _, value := range []string{`{"A":["plum-Tree-8841",1]}`, "a://b:c/d#e@f", "A_TOKEN=plum-Tree-8841\nb", "eyJa.eyJb.cdefghijklmnop", "xoxb-1-2-" + alnum} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		r := New().KnownOnly()
		r.AddEnviron([]string{"A_PASSWORD=" + value})
		if r.AddSecret("S", value) != nil || strings.Contains(value, "\n") || len(value) > maxForm || strings.HasPrefix(strings.TrimSpace(value), "-----") {
			return
		}
		if found, _ := r.Scan(strings.NewReader(fmt.Sprintln(value[1:], value))); len(found) == 0 {
			t.Errorf("%q passed", value)
		}
	})
}
