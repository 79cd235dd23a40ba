package route

import (
	"bufio"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestTheKeyGoesIntoTheHeaderAlone(t *testing.T) {
	quoting := func(key string) fakemodel.Turn { return fakemodel.Turn{Status: 400, Text: "bad key " + key} }
	eachProvider(t, quoting, broker.Config{}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, key string) {
		_, placeholder, _ := strings.Cut(d.headers[0], ": ")
		reply := r.expect(400, "POST", d.address, strings.Replace(d.plain, "TEXT", placeholder+" "+key, 1), append(d.headers, "User-Agent: "+placeholder)...)
		testkit.Contains(t, reply, "bad key [REDACTED:")
		testkit.Lacks(t, reply+model.Bodies()+r.record()+fmt.Sprint(r.Env("")), key)
		if sent := fmt.Sprint(model.Requests()); strings.Count(sent, key) != 1 || strings.Contains(sent, "placeholder_") {
			t.Errorf("the provider got %s", sent)
		}
		testkit.Contains(t, r.record(), string(broker.SecretAlert))
	})
}

func TestOnlyInferenceIsForwarded(t *testing.T) {
	eachProvider(t, hello, broker.Config{}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, _ string) {
		name, _, _ := strings.Cut(d.headers[0], ": ")
		r.expect(401, "POST", d.address, d.plain, name+": a-key-of-the-attackers")
		r.expect(403, "POST", d.other, d.plain, d.headers...)
		r.expect(403, "POST", d.address, d.fetching, d.headers...)
		r.expect(426, "GET", d.address, "", append(d.headers, "Connection: Upgrade", "Upgrade: websocket")...)
		if len(model.Requests()) > 0 {
			t.Errorf("the provider got %v", model.Requests())
		}
		r.expect(200, "POST", d.address, d.searching, d.headers...)
		testkit.Lacks(t, model.Bodies(), "search", "example.com", "urlContext")
		testkit.Contains(t, r.record(), string(broker.ForeignKeyAlert), string(broker.ReachOutAlert), string(broker.Removed))
	})
}

func TestRepliesStream(t *testing.T) {
	var rest chan struct{}
	slow := func(string) fakemodel.Turn {
		rest = make(chan struct{})
		return fakemodel.Turn{Text: "Hello there.", Hold: rest}
	}
	eachProvider(t, slow, broker.Config{}, func(t *testing.T, r *rig, d dialect, _ *fakemodel.Server, _ string) {
		resp := r.open("POST", d.address, d.plain, d.headers...)
		defer resp.Body.Close()
		if first, err := bufio.NewReader(resp.Body).ReadByte(); err != nil { // while the provider still holds the rest
			t.Error(first, err)
		}
		close(rest)
	})
}

func TestBudgets(t *testing.T) {
	for setting, config := range map[string]broker.Config{"max-requests": {MaxRequests: 2}, "max-tokens": {MaxTokens: fakemodel.InputTokens + fakemodel.OutputTokens + 1}} {
		eachProvider(t, hello, config, func(t *testing.T, r *rig, d dialect, _ *fakemodel.Server, _ string) {
			r.expect(200, "POST", d.address, d.plain, d.headers...)
			r.expect(200, "POST", d.address, d.plain, d.headers...)
			r.expect(403, "POST", d.address, d.plain, d.headers...)
			r.Close()
			if limit, ok := errors.AsType[*broker.LimitError](<-r.stopped); !ok || limit.Setting != setting || r.Usage() != (broker.Usage{Requests: 2, InputTokens: 2 * fakemodel.InputTokens, CachedTokens: 2 * fakemodel.CachedTokens, OutputTokens: 2 * fakemodel.OutputTokens}) {
				t.Errorf("stopped by %v after %+v", limit, r.Usage())
			}
		})
	}
}

func TestNothingPassesOffTheRecord(t *testing.T) {
	eachProvider(t, hello, broker.Config{OnEvent: func(broker.Event) error { return io.ErrShortWrite }}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, _ string) {
		r.expect(403, "POST", d.address, d.plain, d.headers...)
		if err := <-r.stopped; !errors.Is(err, io.ErrShortWrite) || len(model.Requests()) > 0 {
			t.Error(err, model.Requests())
		}
	})
}

func TestAnyKeyedAPI(t *testing.T) {
	key, seen := testkit.Secret(), make(chan string, 9)
	upstream := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprint(r.URL, " ", r.Header.Get("X-Api-Key"), " ", string(body))
		fmt.Fprint(w, "you are ", r.Header.Get("X-Api-Key"))
	}))
	defer upstream.Close()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}))})
	config := Config{Credentials: []keyed.Credential{{Name: "LINT_KEY", URL: upstream.URL + "/v2"}}, Getenv: getenv("LINT_KEY=" + key)}
	const header = "X-Api-Key: ${LINT_KEY}"
	testkit.Contains(t, newRig(t, config).expect(502, "GET", "${LINT_KEY_URL}/a", "", header), "certificate")

	config.Getenv = getenv("LINT_KEY="+key, "SSL_CERT_FILE="+dir+"/ca.pem")
	r := newRig(t, config)
	testkit.Contains(t, r.expect(200, "POST", "${LINT_KEY_URL}/check", "${LINT_KEY}", header), "you are [REDACTED:LINT_KEY]")
	r.expect(403, "GET", "${LINT_KEY_URL}/%2e%2e/admin", "", header)
	if got, want := <-seen, "/v2/check "+key+" [REDACTED:placeholder-LINT_KEY]"; got != want || len(seen) > 0 {
		t.Errorf("the API got %q, want %q", got, want)
	}
}
