package route

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// Chat Completions is what most gateways speak, and none of the presets.
func TestToolCallsAndResultsAreRecordedOnce(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, data := range []string{
			`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"grep","arguments":"{\"for\":"}}]}}]}`,
			`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"TODO\"}"}}]},"finish_reason":"tool_calls"}]}`,
			`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}`, "[DONE]",
		} {
			fmt.Fprintf(w, "data: %s\n\n", data)
		}
	}))
	defer gateway.Close()
	r := newRig(t, Config{Providers: []string{"openai"}, Getenv: getenv("OPENAI_API_KEY="+testkit.Secret(), "OPENAI_BASE_URL="+gateway.URL)})
	const result = `{"role":"tool","tool_call_id":"c1","content":[{"type":"text","text":"main.go:3"}]}`
	for _, messages := range []string{"", result, result + "," + result} {
		r.expect(200, "POST", "${OPENAI_BASE_URL}/chat/completions", `{"messages":[`+messages+`]}`, "Authorization: Bearer ${OPENAI_API_KEY}")
		if messages == "" {
			testkit.Contains(t, r.record(), `{tool-call openai grep   c1 {"for":"TODO"}}`)
		}
	}
	r.Close()
	// The gateway gives each call the same id, so each request holds one new result.
	if got := strings.Count(r.record(), "{tool-result openai grep   c1 main.go:3}"); got != 2 || r.Usage() != (broker.Usage{Requests: 3, InputTokens: 21, OutputTokens: 9}) {
		t.Errorf("%d results and %+v in %s", got, r.Usage(), r.record())
	}
}
