package route

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/review/coverage"
)

func TestOnlyWhatAModelAnsweredCountsAsShown(t *testing.T) {
	for provider, d := range dialects {
		for turn, want := range map[int]bool{0: true, http.StatusBadRequest: false} {
			model, shown := fakemodel.New(t, provider, testkit.Secret(), fakemodel.Turn{Status: turn, Text: "Hello."}), ""
			r := newRig(t, Config{Providers: []string{string(provider)}, Getenv: getenv(model.Env()...), OnShown: func(text string) { shown += text }})
			body := `{"metadata":{"note":"aside"},` + strings.Replace(d.plain[1:], "TEXT", `two\nlines`, 1)
			r.expect(cmp.Or(turn, http.StatusOK), "POST", d.address, body, d.headers...)
			if r.Close(); strings.Contains(shown, "two\nlines") != want || strings.Contains(shown, "aside") || slices.Equal(r.Models(), []string{"m"}) != want {
				t.Errorf("%s, status %d: %q was shown to %q", provider, turn, shown, r.Models())
			}
		}
	}
}

func TestAModelsNameIsOnlyAName(t *testing.T) {
	d, model := dialects[fakemodel.OpenAI], fakemodel.New(t, fakemodel.OpenAI, testkit.Secret(), fakemodel.Say("Hello."))
	r := newRig(t, Config{Providers: []string{"openai"}, Getenv: getenv(model.Env()...)})
	for _, name := range []string{"small", "` @all\\n/approve", "vendor/large:1", "vendor/large:1"} {
		r.expect(200, "POST", d.address, strings.Replace(d.plain, `"m"`, `"`+name+`"`, 1), d.headers...)
	}
	if r.Close(); fmt.Sprint(r.Models()) != "[vendor/large:1 small unknown]" {
		t.Errorf("the models are %q", r.Models())
	}
}

type answering struct{}

func (answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

// BenchmarkModelRequest times a request through the broker to an upstream that
// answers at once. The request is a diff of this package behind line numbers.
func BenchmarkModelRequest(b *testing.B) {
	source := testkit.ReadTree(b, ".")
	for _, size := range []int{20_000, 2_000_000} {
		var text strings.Builder
		for n := 0; text.Len() < size; {
			for line := range strings.Lines(source) {
				if n++; text.Len() < size {
					fmt.Fprintf(&text, "%d\t+%s", n, line)
				}
			}
		}
		body := strings.Replace(dialects[fakemodel.Anthropic].plain, `"TEXT"`, jsontree.Quote(text.String()), 1)
		for _, measured := range []bool{false, true} {
			b.Run(fmt.Sprintf("%dkB/coverage=%v", size/1000, measured), func(b *testing.B) {
				routes := Config{Providers: []string{"anthropic"}, Getenv: getenv("ANTHROPIC_API_KEY="+testkit.Secret(), "ANTHROPIC_BASE_URL=http://127.0.0.1:1")}
				if measured {
					routes.OnShown = func(text string) { coverage.New().Add(text) } // every line is new
				}
				r := newRig(b, routes, broker.Config{Transport: answering{}, OnEvent: func(broker.Event) error { return nil }})
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					request, _ := http.NewRequest(http.MethodPost, r.env("ANTHROPIC_BASE_URL")+"/v1/messages", strings.NewReader(body))
					request.Header.Set("X-Api-Key", r.env("ANTHROPIC_API_KEY"))
					resp, err := http.DefaultTransport.RoundTrip(request)
					if err != nil || resp.StatusCode != http.StatusOK {
						b.Fatal(resp, err)
					}
					_, _ = io.Copy(io.Discard, resp.Body)
					resp.Body.Close()
				}
			})
		}
	}
}
