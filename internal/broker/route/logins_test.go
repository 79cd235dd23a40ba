package route

import (
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/fake/fakecloud"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const (
	bedrockModel = "${ANTHROPIC_BEDROCK_BASE_URL}/model/eu.anthropic.claude-v1:0"
	bedrockKey   = "Authorization: Bearer ${AWS_BEARER_TOKEN_BEDROCK}"
	vertexSite   = "${ANTHROPIC_VERTEX_BASE_URL}/projects/${ANTHROPIC_VERTEX_PROJECT_ID}/locations/${CLOUD_ML_REGION}"
	vertexKey    = "Authorization: Bearer ${ANTHROPIC_AUTH_TOKEN}"
)

// dialectOf is how a maker's client speaks to a login's provider.
func dialectOf(login fakecloud.Login, protocol fakemodel.Provider) dialect {
	d := dialects[protocol]
	switch login.Provider() + " " + string(protocol) {
	case "bedrock anthropic":
		d.address, d.other, d.headers = bedrockModel+"/invoke-with-response-stream", "${ANTHROPIC_BEDROCK_BASE_URL}/async-invoke", []string{bedrockKey}
	case "vertex anthropic":
		d.address, d.other, d.headers = vertexSite+"/publishers/anthropic/models/m:streamRawPredict", vertexSite+"/batchPredictionJobs", []string{vertexKey}
	case "vertex gemini":
		d.address, d.other = "${GOOGLE_VERTEX_BASE_URL}/v1beta1/publishers/google/models/m:streamGenerateContent?alt=sse", "${GOOGLE_VERTEX_BASE_URL}/v1beta1/cachedContents"
		d.headers = []string{"X-Goog-Api-Key: ${GOOGLE_API_KEY}"}
	case "azure anthropic":
		d.address, d.other = "${ANTHROPIC_FOUNDRY_BASE_URL}/v1/messages", "${ANTHROPIC_FOUNDRY_BASE_URL}/v1/files"
		d.headers = []string{"X-Api-Key: ${ANTHROPIC_FOUNDRY_API_KEY}", d.headers[1]}
	}
	if login == "anthropic/subscription" {
		d.headers = []string{"Authorization: Bearer ${CLAUDE_CODE_OAUTH_TOKEN}", d.headers[1]}
	}
	return d
}

// loginConfig has the login's variables, after those that override them.
func loginConfig(cloud *fakecloud.Cloud, login fakecloud.Login, env ...string) Config {
	return Config{Providers: []string{login.Provider()}, Getenv: getenv(slices.Concat(env, cloud.Env())...)}
}

func newLoginRig(t *testing.T, login fakecloud.Login, turn fakemodel.Turn, env ...string) (*rig, *fakecloud.Cloud) {
	cloud := fakecloud.New(t, login, testkit.Secret(), turn)
	cloud.Lenient = true
	return newRig(t, loginConfig(cloud, login, env...), broker.Config{Transport: cloud.Transport()}), cloud
}

// eachLogin runs f for each way into each provider, in each protocol.
func eachLogin(t *testing.T, turn func(key string) fakemodel.Turn, config broker.Config, f func(t *testing.T, r *rig, d dialect, cloud *fakecloud.Cloud, key string)) {
	for _, login := range fakecloud.Logins() {
		if isMaker := string(login.Protocols()[0]) == login.Provider(); !isMaker && strings.HasPrefix(t.Name(), atFixedAddresses) {
			continue
		}
		for _, protocol := range login.Protocols() {
			t.Run(string(login)+"/"+string(protocol), func(t *testing.T) {
				key := testkit.Secret()
				cloud := fakecloud.New(t, login, key, turn(key))
				cloud.Lenient, config.Transport = true, cloud.Transport()
				f(t, newRig(t, loginConfig(cloud, login), config), dialectOf(login, protocol), cloud, key)
			})
		}
	}
}
