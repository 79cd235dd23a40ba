package model

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func learnedFrom(headers string) (secrets []string, all http.Header, err error) {
	all, err = withCustomHeaders(signer.Environment{Getenv: func(string) string { return headers }, Learn: func(_, s string) { secrets = append(secrets, s) }}, ofAnthropic, nil)
	return secrets, all, err
}

func TestWhichHeadersAreCredentials(t *testing.T) {
	key := testkit.Secret()
	for header, want := range map[string]string{
		"Helicone-Auth: Bearer " + key: key, "X-Anything: " + key: key, "Cookie: session=" + key: key, `X-Portkey-Config: {"api_key":"` + key + `"}`: key,
		"X-Portkey-Api-Key: Short-1": "Short-1", "X-Gate: Basic dXNlcjpQYXNzLXdvcmQx": "Pass-word1", "CF-Access-Client-Secret: " + strings.Repeat("ab12", 10): strings.Repeat("ab12", 10),
		"anthropic-workspace-id: wrkspc_01AbCdEfGhIjKlMnOpQrStUv": "", "X-Team: platform-engineering-reviews": "", "X-Build: " + strings.Repeat("ab12", 10): "",
		"X-Api-Key: not-needed": "", "X-Portkey-Provider: anthropic": "", "HTTP-Referer: https://example.com/octo/demo": "",
	} {
		if got, _, err := learnedFrom(header); err != nil || want == "" && got != nil || want != "" && !slices.Contains(got, want) {
			t.Errorf("%s: %q, %v", header, got, err)
		}
	}
}

func FuzzCustomHeaders(f *testing.F) {
	f.Add("a: b\r\nAuthorization: Basic YTpi\n\nanthropic-beta: x")
	f.Fuzz(func(t *testing.T, text string) {
		if _, all, err := learnedFrom(text); err == nil {
			for name, values := range all {
				if name == "Host" || strings.ContainsAny(name+strings.Join(values, ""), "\r\n\x00") {
					t.Errorf("%q: %q", name, values)
				}
			}
		}
	})
}

// Whatever a cloud's route lets pass stays among that cloud's models.
func FuzzCloudPaths(f *testing.F) {
	const site = "/projects/p/locations/global/publishers/"
	f.Add("/model/arn:aws:bedrock:r:1:inference-profile%2Fa.b/invoke")
	f.Add("/v1" + site + "anthropic/models/m@1:rawPredict")
	f.Add("/v1beta1/publishers/google/models/m:countTokens")
	f.Add("/openai/deployments/d/chat/completions")
	vertex := vertexSite{"p", "global"}
	routes := []struct {
		locate  func(method, path string) call
		within  string
		slashes int
	}{
		{locateInBedrock(map[string]call{"invoke": {kind: inference}}), "/model/", 3},
		{vertex.locateClaude, site + "anthropic/models/", 8},
		{vertex.locateGemini, site + "google/models/", 9},
		{locateInAzureOpenAI, "/", 4},
	}
	f.Fuzz(func(t *testing.T, path string) {
		for _, r := range routes {
			if c := r.locate(http.MethodPost, path); c.kind != notInference {
				u, err := url.Parse("https://host.test" + c.path)
				if err != nil || u.EscapedPath() != c.path || !strings.Contains(c.path, r.within) || strings.Count(c.path, "/") > r.slashes || strings.Contains(u.Path, "/.") {
					t.Errorf("%q becomes %q", path, c.path)
				}
			}
		}
	})
}

// Bedrock is sent the very request that was judged.
func FuzzWrappedInvocation(f *testing.F) {
	f.Add(wrapInvocation(`{"system":"a"}`))
	f.Add(`{"input":{"converse":{},"invokeModel":{"body":"e30="}}}`)
	f.Add(`{"input":{"invokeModel":{"body":"!"}}}`)
	f.Fuzz(func(t *testing.T, body string) {
		if request, err := unwrapInvocation(body); err == nil {
			if again, err := unwrapInvocation(wrapInvocation(request)); request == "" || again != request {
				t.Errorf("%q becomes %q, %v", request, again, err)
			}
		}
	})
}
