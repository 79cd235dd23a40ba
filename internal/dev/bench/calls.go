//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// clientCommand makes this program an agent: clientCommand COUNT URL BODY posts
// the body so many times, with the variables in the URL expanded.
const clientCommand = "__client"

func playClient(count, address, body string) {
	for range must(strconv.Atoi(count)) {
		request := must(http.NewRequest(http.MethodPost, os.ExpandEnv(address), strings.NewReader(body)))
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "X-Api-Key": {os.Getenv("ANTHROPIC_API_KEY")},
		}
		resp, err := http.DefaultClient.Do(request)
		check(err)
		reply := must(io.ReadAll(resp.Body))
		if check(resp.Body.Close()); resp.StatusCode != http.StatusOK || strings.Contains(string(reply), "rror") {
			check(fmt.Errorf("status %d: %s", resp.StatusCode, reply))
		}
	}
}

func (b *bench) calls() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"content":[{"type":"text","text":"Fine."}],"usage":{"input_tokens":1,"output_tokens":1}}`)
	}))
	defer provider.Close()
	repo := b.smallRepository()
	env := []string{"env", "ANTHROPIC_API_KEY=plum-Tree-8841", "ANTHROPIC_BASE_URL=" + provider.URL}
	// each is what one more request costs.
	each := func(n int, prefix []string, address, body string) time.Duration {
		client := func(n int) contender {
			return contender{dir: repo, args: slices.Concat(env, prefix, []string{"bench", clientCommand, strconv.Itoa(n), address, body})}
		}
		n = b.scaled(n)
		costs := b.race(5, client(1), client(1+n))
		return (costs[1].wall - costs[0].wall) / time.Duration(n)
	}
	table("Requests and tool calls", "The time that one more request takes, from a client in the sandbox that sends them back to back; medians of 5 rounds.",
		"Work", "Time", "Must be under")
	report := func(work string, took, most time.Duration) {
		row(work, fmt.Sprintf("%.2f ms (%s)", took.Seconds()*1000, verdict(took < most, false)), fmt.Sprint(most.Milliseconds(), " ms"))
	}
	const messages = "$ANTHROPIC_BASE_URL/v1/messages"
	body := `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"` + strings.Repeat(`\tif err := check(x); err != nil {\n`, 550) + `"}]}`
	// With a base there is a change, so what the model is shown is measured too.
	report("What the broker adds to a model request of 20 kB",
		each(900, []string{"fumehood", "run", "--provider", "anthropic", "--base", "HEAD", "--"}, messages, body)-each(900, nil, messages, body), time.Millisecond)

	tools := b.write("tools.yml", []byte(`tools: {nothing: {description: Do nothing, run: ["true"]}}`))
	report("A typed tool that runs `true`, in a sandbox of its own",
		each(100, []string{"fumehood", "run", "--tools", tools, "--"}, "$FUMEHOOD_MCP_URL", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"nothing"}}`), 25*time.Millisecond)
}
