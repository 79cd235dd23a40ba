package route

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/dev/fake/fakecloud"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/hosts"
)

func TestNoTokenOrMeansToGetOneReachesTheSandbox(t *testing.T) {
	var cloud *fakecloud.Cloud
	quoting := func(string) fakemodel.Turn {
		return fakemodel.Turn{Decide: func([]string) fakemodel.Turn {
			var used []string
			for _, secret := range cloud.Secrets() {
				if strings.Contains(fmt.Sprint(cloud.Requests(), cloud.Env()), secret) {
					used = append(used, secret)
				}
			}
			return fakemodel.Turn{Status: 400, Text: "I know " + strings.Join(used, " and ")}
		}}
	}
	eachLogin(t, quoting, broker.Config{}, func(t *testing.T, r *rig, d dialect, c *fakecloud.Cloud, _ string) {
		cloud = c
		reply := r.expect(400, "POST", d.address, d.plain, d.headers...)
		testkit.Contains(t, reply, "I know [REDACTED:")
		testkit.Lacks(t, reply+r.record()+fmt.Sprint(r.Env(""), r.HomeFiles()), append(cloud.Secrets(), "actions.test")...)
		testkit.Lacks(t, fmt.Sprint(r.Env("")), "ACTIONS_ID_TOKEN")
	})
}

func TestTokensAreRenewedBeforeTheyExpire(t *testing.T) {
	var later []func()
	for _, login := range fakecloud.Logins() {
		cloud := fakecloud.New(t, login, testkit.Secret(), hello(""))
		cloud.Lenient, cloud.Lifetime = true, time.Second
		r, d := newRig(t, loginConfig(cloud, login), broker.Config{Transport: cloud.Transport()}), dialectOf(login, login.Protocols()[0])
		r.expect(200, "POST", d.address, d.plain, d.headers...)
		later = append(later, func() {
			cloud.Expire()
			r.expect(200, "POST", d.address, d.plain, d.headers...)
		})
	}
	time.Sleep(time.Second)
	for _, f := range later {
		f()
	}
}

// Without this, a fake that accepted anything would pass the other tests.
func TestTheFakesRefuseAWrongSignatureAndAnExpiredToken(t *testing.T) {
	r, _ := newLoginRig(t, "bedrock/action", hello(""), "AWS_SECRET_ACCESS_KEY="+testkit.Secret())
	d := dialectOf("bedrock/action", fakemodel.Anthropic)
	testkit.Contains(t, r.expect(403, "POST", d.address, d.plain, d.headers...), "signature we calculated")

	for login, status := range map[fakecloud.Login]int{"anthropic/oidc": 401, "openai/oidc": 401, "bedrock/oidc": 403, "vertex/oidc": 401, "azure/oidc": 401} {
		r, cloud := newLoginRig(t, login, hello(""))
		d := dialectOf(login, login.Protocols()[0])
		r.expect(200, "POST", d.address, d.plain, d.headers...)
		cloud.Expire()
		testkit.Contains(t, r.expect(status, "POST", d.address, d.plain, d.headers...), "expired")
	}
}

func TestAWrongOrMissingVariableIsNamedAtTheStart(t *testing.T) {
	secret := testkit.Secret()
	for _, c := range []struct {
		login     fakecloud.Login
		env, want string
	}{
		{"anthropic/workspace", "ANTHROPIC_API_KEY=", "set provider to bedrock, vertex or azure"},
		{"anthropic/workspace", "ANTHROPIC_CUSTOM_HEADERS=A: b\n" + secret, "ANTHROPIC_CUSTOM_HEADERS: entry 2"},
		{"anthropic/workspace", "ANTHROPIC_CUSTOM_HEADERS=Host: elsewhere", "ANTHROPIC_CUSTOM_HEADERS: entry 1"},
		{"anthropic/oidc", "ANTHROPIC_ORGANIZATION_ID=", "ANTHROPIC_ORGANIZATION_ID is not set"},
		{"anthropic/oidc", "ANTHROPIC_FEDERATION_RULE_ID=fdrl_other", "check ANTHROPIC_FEDERATION_RULE_ID"},
		{"anthropic/oidc", "ANTHROPIC_OIDC_AUDIENCE=other", "invalid audience"},
		{"anthropic/oidc", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=", "id-token: write"},
		{"anthropic/oidc", "ANTHROPIC_BASE_URL=http://gateway.test", "ANTHROPIC_BASE_URL must be a URL that begins with https://"},
		{"openai/project", "OPENAI_ORG_ID=two words", "OPENAI_ORG_ID is malformed"},
		{"openai/oidc", "OPENAI_SERVICE_ACCOUNT_ID=", "OPENAI_SERVICE_ACCOUNT_ID is not set"},
		{"openai/oidc", "OPENAI_WIF_AUDIENCE=other", "OPENAI_WIF_AUDIENCE"},
		{"bedrock/key", "AWS_BEARER_TOKEN_BEDROCK=", "set AWS_ROLE_ARN, or"},
		{"bedrock/key", "AWS_REGION=", "AWS_REGION is not set"},
		{"bedrock/key", "AWS_REGION=elsewhere.test/" + secret, "AWS_REGION is malformed"},
		{"bedrock/key", "AWS_BEARER_TOKEN_BEDROCK=a\n" + secret, "AWS_BEARER_TOKEN_BEDROCK holds a line break"},
		{"bedrock/action", "AWS_SECRET_ACCESS_KEY=", "AWS_SECRET_ACCESS_KEY is not"},
		{"bedrock/action", "AWS_SESSION_TOKEN=", "AWS_SESSION_TOKEN is not set"},
		{"bedrock/oidc", "AWS_ROLE_ARN=review", "AWS_ROLE_ARN is malformed"},
		{"bedrock/oidc", "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/other", "(RoleArn is not known); check AWS_ROLE_ARN"},
		{"bedrock/oidc", "AWS_WEB_IDENTITY_TOKEN_FILE=/nowhere", "AWS_WEB_IDENTITY_TOKEN_FILE: "},
		{"vertex/token", "CLOUDSDK_AUTH_ACCESS_TOKEN=", "set GOOGLE_WORKLOAD_IDENTITY_PROVIDER, "},
		{"vertex/token", "GOOGLE_CLOUD_PROJECT=", "GOOGLE_CLOUD_PROJECT is not set"},
		{"vertex/token", "CLOUD_ML_REGION=elsewhere.test/", "CLOUD_ML_REGION is malformed"},
		{"vertex/action", "GOOGLE_APPLICATION_CREDENTIALS=/nowhere", "GOOGLE_APPLICATION_CREDENTIALS: "},
		{"vertex/action", `GOOGLE_APPLICATION_CREDENTIALS={"private_key":"` + secret + `"}`, "not the file's content"},
		{"vertex/oidc", "GOOGLE_WORKLOAD_IDENTITY_PROVIDER=ci", "GOOGLE_WORKLOAD_IDENTITY_PROVIDER is malformed"},
		{"vertex/oidc", "GOOGLE_SERVICE_ACCOUNT=other@online-shop.iam.gserviceaccount.com", "GOOGLE_SERVICE_ACCOUNT and what they accept"},
		{"azure/key", "AZURE_OPENAI_API_KEY=", "or AZURE_OPENAI_API_KEY"},
		{"azure/key", "ANTHROPIC_FOUNDRY_RESOURCE=elsewhere.test/", "ANTHROPIC_FOUNDRY_RESOURCE is malformed"},
		{"azure/key", "AZURE_OPENAI_ENDPOINT=acme", "AZURE_OPENAI_ENDPOINT must be a URL"},
		{"azure/secret", "AZURE_CLIENT_SECRET=" + secret, "AZURE_CLIENT_SECRET"},
		{"azure/oidc", "AZURE_TENANT_ID=", "AZURE_TENANT_ID is not set"},
		{"azure/action", "ACTIONS_ID_TOKEN_REQUEST_URL=", "id-token: write"},
	} {
		cloud := fakecloud.New(t, c.login, testkit.Secret(), hello(""))
		_, err := open(loginConfig(cloud, c.login, c.env), broker.Config{Transport: cloud.Transport()})
		testkit.Contains(t, fmt.Sprint(err), "provider "+c.login.Provider()+": ", c.want)
		testkit.Lacks(t, fmt.Sprint(err), secret)
	}
}

type counting struct{ requests *int }

func (c counting) RoundTrip(*http.Request) (*http.Response, error) {
	*c.requests++
	return nil, errors.New("there is no network")
}

func TestWithoutACredentialNobodyIsAskedForOne(t *testing.T) {
	dir := t.TempDir()
	external := func(source string) string { return `{"type":"external_account","credential_source":{` + source + `}}` }
	testkit.WriteFiles(t, dir, map[string]string{
		"machine": external(`"environment_id":"aws1","url":"https://metadata.test/"`), "clear": external(`"url":"http://metadata.test/"`), "program": external(`"executable":{"command":"true"}`),
	})
	for _, file := range []string{"", dir + "/machine", dir + "/clear", dir + "/program"} {
		for _, provider := range []string{"anthropic", "openai", "gemini", "bedrock", "vertex", "azure"} {
			var requests int
			env := getenv("HOME="+dir, "AWS_REGION=us-east-1", "GOOGLE_CLOUD_PROJECT=p", "AZURE_RESOURCE_NAME=r", "GOOGLE_APPLICATION_CREDENTIALS="+file)
			if _, err := open(Config{Providers: []string{provider}, Getenv: env}, broker.Config{Transport: counting{&requests}}); err == nil || requests > 0 {
				t.Errorf("%s with %q made %d requests: %v", provider, file, requests, err)
			}
		}
	}
}

func TestTheAgentsLibrariesAreToldToAskNoMetadataService(t *testing.T) {
	for login, want := range map[fakecloud.Login]string{"bedrock/oidc": "AWS_EC2_METADATA_DISABLED=true", "vertex/oidc": "METADATA_SERVER_DETECTION=none", "vertex/key": "METADATA_SERVER_DETECTION=none"} {
		r, _ := newLoginRig(t, login, hello(""))
		testkit.Contains(t, fmt.Sprint(r.Env("")), want)
	}
}

func TestTheOperatorsHeadersAreAddedAndKeptOutside(t *testing.T) {
	token, key := testkit.Secret(), testkit.Secret()
	for provider, custom := range map[fakemodel.Provider]string{
		fakemodel.Anthropic: "ANTHROPIC_CUSTOM_HEADERS=\ufeffcf-aig-authorization: Bearer " + token + "\r\n\r\nX-Gateway:" + key + "\r\nx-team: code-review, web\r\n",
		fakemodel.OpenAI:    "OPENAI_CUSTOM_HEADERS=cf-aig-authorization: Bearer " + token + "\nX-Gateway: " + key + "\nx-team: code-review, web",
		fakemodel.Gemini:    "GEMINI_CLI_CUSTOM_HEADERS=cf-aig-authorization: Bearer " + token + ", X-Gateway: " + key + ",x-team: code-review, web",
	} {
		server, d := fakemodel.New(t, provider, testkit.Secret(), fakemodel.Turn{Status: 400, Text: token + " " + key + " code-review, web"}), dialects[provider]
		r := newRig(t, Config{Providers: []string{string(provider)}, Getenv: getenv(append(server.Env(), custom)...)})
		reply := r.expect(400, "POST", d.address, d.plain, append(d.headers, "X-Team: mine", "Anthropic-Workspace-Id: mine", "OpenAI-Project: mine")...)
		testkit.Contains(t, reply, "_CUSTOM_HEADERS] code-review, web")
		testkit.Lacks(t, reply+r.record()+fmt.Sprint(r.Env("")), token, key)
		sent := fmt.Sprint(server.Requests()[0].Header)
		testkit.Contains(t, sent, "Cf-Aig-Authorization:[Bearer "+token+"]", "X-Gateway:["+key+"]", "X-Team:[code-review, web]")
		testkit.Lacks(t, sent, "mine")
	}

	r, cloud := newLoginRig(t, "anthropic/workspace", hello(""), "ANTHROPIC_WORKSPACE_ID="+fakecloud.Workspace, "ANTHROPIC_CUSTOM_HEADERS=anthropic-beta: ours")
	d := dialects[fakemodel.Anthropic]
	r.expect(200, "POST", d.address, d.plain, append(d.headers, "Anthropic-Beta: theirs")...)
	testkit.Contains(t, fmt.Sprint(cloud.Requests()), "Anthropic-Beta:[ours,theirs]")

	r, _ = newLoginRig(t, "bedrock/action", hello(""), "ANTHROPIC_CUSTOM_HEADERS=X-Amzn-Bedrock-GuardrailIdentifier: g1") // which must be signed
	r.expect(200, "POST", bedrockModel+"/invoke", d.plain, bedrockKey)
}

func TestARefusalIsPutDownToItsLikelyCause(t *testing.T) {
	for _, c := range []struct {
		login           fakecloud.Login
		status          int
		complaint, want string
	}{
		{"anthropic/workspace", 401, "invalid x-api-key", "the provider anthropic answered 401, most likely because the credential is wrong, expired or revoked; check ANTHROPIC_API_KEY"},
		{"anthropic/workspace", 400, "Your credit balance is too low", "out of credit"},
		{"anthropic/workspace", 429, "", "rate limit"},
		{"anthropic/workspace", 400, "the prompt is too long", ""},
		{"anthropic/workspace", 529, "overloaded", ""},
		{"anthropic/subscription", 401, "", "claude setup-token"},
		{"openai/project", 429, "insufficient_quota", "out of credit"},
		{"openai/project", 401, "mismatched_organization", "OPENAI_ORG_ID"},
		{"gemini/key", 400, "API key not valid.", "check GEMINI_API_KEY"},
		{"gemini/key", 429, "free_tier_requests, limit: 0, model: pro", "Flash"},
		{"bedrock/action", 403, "The security token included in the request is expired", "AWS_SESSION_TOKEN"},
		{"bedrock/oidc", 403, "not authorized", "bedrock:InvokeModel"},
		{"vertex/oidc", 403, "", "roles/aiplatform.user"},
		{"azure/oidc", 403, "", "Cognitive Services User"},
		{"azure/key", 404, "DeploymentNotFound", "the name of a deployment"},
	} {
		cloud, told := fakecloud.New(t, c.login, testkit.Secret(), fakemodel.Turn{Status: c.status, Text: c.complaint + " (quoted)"}), make(chan string, 1)
		config, d := loginConfig(cloud, c.login), dialectOf(c.login, c.login.Protocols()[0])
		cloud.Lenient, config.OnAnswer = true, func(trouble string) { told <- trouble }
		testkit.Contains(t, newRig(t, config, broker.Config{Transport: cloud.Transport()}).expect(c.status, "POST", d.address, d.plain, d.headers...), "(quoted)")
		close(told)
		if got := <-told; !strings.Contains(got, c.want) || (got == "") != (c.want == "") || strings.Contains(got, "quoted") {
			t.Errorf("%s, %d %s: %q", c.login, c.status, c.complaint, got)
		}
	}
}

func TestTheFirstProviderForAClientGetsIt(t *testing.T) {
	key := testkit.Secret()
	env := getenv("ANTHROPIC_API_KEY="+key, "AWS_BEARER_TOKEN_BEDROCK="+key, "AWS_REGION=us-east-1", "AZURE_RESOURCE_NAME=r", "AZURE_API_KEY="+key, "ANTHROPIC_DEFAULT_OPUS_MODEL=mine")
	for providers, want := range map[string]string{
		"bedrock":           "ANTHROPIC_DEFAULT_OPUS_MODEL=mine CLAUDE_CODE_USE_BEDROCK=1 OPENAI_BASE_URL=http://b/bedrock/openai/v1",
		"azure bedrock":     "ANTHROPIC_DEFAULT_OPUS_MODEL=mine CLAUDE_CODE_USE_FOUNDRY=1 OPENAI_BASE_URL=http://b/azure/openai/v1",
		"bedrock anthropic": "OPENAI_BASE_URL=http://b/bedrock/openai/v1",
	} {
		b, err := open(Config{Providers: strings.Fields(providers), Getenv: env}, broker.Config{Transport: counting{new(int)}})
		got := slices.DeleteFunc(b.Env("b"), func(v string) bool { return !broker.HasAnyPrefix(v, "ANTHROPIC_DEFAULT", "CLAUDE", "OPENAI_BASE") })
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: %v, %v", providers, got, err)
		}
	}
}

func TestACloudIsReachedOnlyByItsRoute(t *testing.T) {
	base := []string{"AWS_BEARER_TOKEN_BEDROCK=" + testkit.Secret(), "AWS_REGION=us-east-1"}
	config, shared := Config{Providers: []string{"bedrock"}, Getenv: getenv(base...)}, broker.Config{Transport: counting{new(int)}}
	config.MayReach = func(*url.URL) error { return errors.New("beyond the ceiling") }
	if _, err := open(config, shared); err != nil {
		t.Error(err)
	}
	config.Getenv = getenv(append(base, "ANTHROPIC_BEDROCK_BASE_URL=https://gateway.test")...)
	_, err := open(config, shared)
	testkit.Contains(t, fmt.Sprint(err), "ANTHROPIC_BEDROCK_BASE_URL: beyond the ceiling")

	config.MayReach = nil
	b, _ := open(config, shared)
	testkit.Lacks(t, fmt.Sprint(b.Env("")), "OPENAI_BASE_URL") // which would go around the gateway

	config.Getenv = getenv(base...)
	config.Tunnel.Allow, _ = hosts.ParseList("bedrock-runtime.us-east-1.amazonaws.com")
	_, err = open(config, shared)
	testkit.Contains(t, fmt.Sprint(err), "unsafe-allow-host")
}

func TestAMakersKeyMayComeInItsOtherVariable(t *testing.T) {
	for provider, variable := range map[fakemodel.Provider]string{fakemodel.Anthropic: "ANTHROPIC_AUTH_TOKEN", fakemodel.OpenAI: "CODEX_API_KEY", fakemodel.Gemini: "GOOGLE_API_KEY"} {
		key := testkit.Secret()
		server, d := fakemodel.New(t, provider, key, hello("")), dialects[provider]
		env := append([]string{model.KeyVariable(string(provider)) + "=", variable + "=" + key}, server.Env()...)
		newRig(t, Config{Providers: []string{string(provider)}, Getenv: getenv(env...)}).expect(200, "POST", d.address, d.plain, d.headers...)
	}
}

func TestACloudsKeyMayComeAsTheKey(t *testing.T) {
	for _, login := range []fakecloud.Login{"bedrock/key", "vertex/key", "azure/key"} {
		key := testkit.Secret()
		cloud, d := fakecloud.New(t, login, key, hello("")), dialectOf(login, login.Protocols()[0])
		cloud.Lenient = true
		others := slices.DeleteFunc(cloud.Env(), func(variable string) bool { return strings.Contains(variable, key) })
		r := newRig(t, Config{Providers: []string{login.Provider()}, Getenv: model.WithKey(getenv(others...), login.Provider(), key)}, broker.Config{Transport: cloud.Transport()})
		r.expect(200, "POST", d.address, d.plain, d.headers...)
	}
}

func TestASubscriptionsTokenMayComeAsTheKey(t *testing.T) {
	key := "sk-ant-oat01-" + testkit.Secret()
	cloud, d := fakecloud.New(t, "anthropic/subscription", key, hello("")), dialectOf("anthropic/subscription", fakemodel.Anthropic)
	r := newRig(t, Config{Providers: []string{"anthropic"}, Getenv: model.WithKey(getenv(), "anthropic", key)}, broker.Config{Transport: cloud.Transport()})
	r.expect(200, "POST", "${ANTHROPIC_BASE_URL}/messages", d.plain, d.headers...)
}
