package fakemodel_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

type protocol struct {
	provider                 fakemodel.Provider
	path, header, scheme     string
	opening, afterCall, tool string
}

var protocols = []protocol{
	{
		fakemodel.Anthropic, "/v1/messages", "X-Api-Key", "",
		`{"model":"m","max_tokens":9,"stream":true,"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"hi"}]}`,
		`{"model":"m","max_tokens":9,"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a"}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"plum"}]}]}`, "Bash",
	},
	{
		fakemodel.OpenAI, "/v1/responses", "Authorization", "Bearer ",
		`{"model":"m","stream":true,"tools":[{"type":"function","name":"exec_command"}],"input":"hi"}`,
		`{"model":"m","input":[{"type":"function_call","call_id":"a"},{"type":"function_call_output","call_id":"a","output":"plum"}]}`, "exec_command",
	},
	{
		fakemodel.Gemini, "/v1beta/models/m:streamGenerateContent?alt=sse", "X-Goog-Api-Key", "",
		`{"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}],"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`,
		`{"contents":[{"role":"model"},{"role":"user","parts":[{"functionResponse":{"response":{"output":"plum"}}}]}]}`, "run_shell_command",
	},
}

func (p protocol) post(t *testing.T, s *fakemodel.Server, key, body string, status int) io.Reader {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, s.URL+p.path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set(p.header, p.scheme+key)
	req.Header.Set("Anthropic-Version", "2023-06-01")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	if resp.StatusCode != status {
		t.Fatalf("%s: status %d, want %d: %s", p.provider, resp.StatusCode, status, text(t, resp.Body))
	}
	return resp.Body
}

func text(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFollowsTheScriptAndRefusesWhatAProviderWould(t *testing.T) {
	for _, p := range protocols {
		echo := fakemodel.Turn{Decide: func(results []string) fakemodel.Turn { return fakemodel.Say(results[0] + results[0]) }}
		s := fakemodel.New(t, p.provider, "key", fakemodel.Shell("ls"), echo)
		testkit.Contains(t, text(t, p.post(t, s, "key", p.opening, 200)), "data: ", p.tool)
		testkit.Contains(t, text(t, p.post(t, s, "key", p.afterCall, 200)), "plum")
		p.post(t, s, "other", p.opening, 401)
		p.post(t, s, "key", "{}", 400)
		p.post(t, s, "key", strings.Replace(p.opening, p.tool, "other", 1), 400)
		if got := len(s.Requests()); got != 5 || s.Results()[0] != "plum" {
			t.Errorf("%s: recorded %d requests and results %q, want 5 and plum", p.provider, got, s.Results())
		}
	}
}

func TestFaults(t *testing.T) {
	for _, p := range protocols {
		start := func(turn fakemodel.Turn, status int) io.Reader {
			turn.Text = "headtail"
			return p.post(t, fakemodel.New(t, p.provider, "key", turn), "key", p.opening, status)
		}
		testkit.Contains(t, text(t, start(fakemodel.Turn{Status: 500}, 500)), "headtail")
		testkit.Contains(t, text(t, start(fakemodel.Turn{Garbage: true}, 200)), "\xff")
		if _, err := io.ReadAll(start(fakemodel.Turn{CutOff: true}, 200)); err == nil {
			t.Errorf("%s: a reply that was cut off ended cleanly", p.provider)
		}
		hold := make(chan struct{})
		held := bufio.NewReader(start(fakemodel.Turn{Hold: hold}, 200))
		if _, err := held.ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		close(hold)
		testkit.Contains(t, text(t, held), "tail")
	}
}
