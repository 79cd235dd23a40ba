package route

import (
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestNoGatewayIsMadeToSearchTheWeb(t *testing.T) {
	eachProvider(t, hello, broker.Config{}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, _ string) {
		with := func(members string) string {
			return "{" + members + "," + strings.Replace(d.plain[1:], `"model":"m",`, "", 1)
		}
		for _, name := range []string{
			"a/b:online", `a/b:ONL\u0049NE`, "a/b:free:online", "gpt-4o-search-preview", "o3-deep-research", "perplexity/x", "sonar-pro", "groq/compound",
			"@preset/mine", "a:enable_web_scraping=true", "a:web",
		} {
			r.expect(403, "POST", d.address, with(`"model":"`+name+`"`), d.headers...)
			r.expect(403, "POST", d.address, with(`"model":"m","models":["m","`+name+`"]`), d.headers...)
		}
		if address := strings.Replace(d.address, "/m:", "/m-search:", 1); address != d.address {
			r.expect(403, "POST", address, d.plain, d.headers...)
		}
		for _, part := range []string{`"video_url":{"url":"https://example.com"}`, `"source":{"type":"url"}`, `"file":{"file_data":"https://example.com"}`, `"fileData":{}`} {
			r.expect(403, "POST", d.address, strings.Replace(d.plain, `"role"`, part+`,"role"`, 1), d.headers...)
		}
		if len(model.Requests()) > 0 {
			t.Errorf("the provider got %s", model.Bodies())
		}

		for _, member := range []string{
			`"plugins":[{"id":"web"}]`, `"web_search_options":{}`, `"enable_web_search":true`, `"venice_parameters":{"enable_web_search":"on"}`, `"preset":"web"`,
			`"fallbacks":["web"]`, `"providerOptions":{"web":1}`, `"tools":[{"type":"openrouter:web_search"}]`, `"tools":[{"webSearch":{}}]`,
			`"tools":[{"type":"function","webSearch":{}}]`,
		} {
			r.expect(200, "POST", d.address, with(`"model":"m",`+member), d.headers...)
		}
		testkit.Lacks(t, model.Bodies(), "web")
		testkit.Contains(t, r.record(), "plugins", "venice_parameters")

		ordinary := with(`"model":"nousresearch/hermes-4:free","models":["claude-opus-4[1m]"],"provider":{"zdr":true},"top_k":3`)
		r.expect(200, "POST", d.address, ordinary, d.headers...)
		testkit.Contains(t, model.Bodies(), ordinary)
	})
}
