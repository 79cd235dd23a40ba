//go:build clients

package clients

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestClientsThatInsistOnAnAddress(t *testing.T) {
	const script = `
		pull=https://api.github.com/repos/octo/demo/pulls/7
		curl -sSf -H "Authorization: token $GITHUB_TOKEN" $pull | grep -o 'The title' | sed 's/^/curl: /'
		GH_HOST=github.com gh api $pull --jq '"gh: " + .title'
		[ $0 = namespaces ] || export NODE_USE_ENV_PROXY=1 # only in a network of its own does a name lead to the broker
		node -e 'fetch(process.argv[1], {headers: {authorization: "token " + process.env.GITHUB_TOKEN}}).then(r => r.json()).then(p => console.log("node:", p.title))' $pull
		curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" -H 'anthropic-version: 2023-06-01' https://api.anthropic.com/v1/messages \
			-d '{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"x"}]}'
		curl -sS -H "Authorization: token $GITHUB_TOKEN" -X PUT $pull/merge
		env -u CURL_CA_BUNDLE -u SSL_CERT_FILE curl -s $pull || echo "without the authority: $?"`
	for _, isolation := range []string{"namespaces", "landlock"} {
		t.Run(isolation, func(t *testing.T) {
			hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Title: "The title"}, nil, map[string]string{"main.txt": "x\n"})
			model := fakemodel.New(t, fakemodel.Anthropic, testkit.Secret(), fakemodel.Say("Hello there."))
			result := testkit.Call{
				Dir: pull.Checkout(), Env: slices.Concat(hub.Env(pull.Event("pull_request")), model.Env()),
				Args: []string{"run", "--provider", "anthropic", "--isolation", isolation, "--", "bash", "-ec", script, isolation},
			}.Expect(t, 0)
			testkit.Contains(t, result.Stdout, "curl: The title", "gh: The title", "node: The title", "Hello there.", "cannot write", "without the authority: 60")
			testkit.Lacks(t, fmt.Sprint(hub.Requests()), "/merge ")
		})
	}
}
