package route

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/fake/fakecloud"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const converseBody = `{"messages":[{"role":"user","content":[{"text":"x"}]}],"toolConfig":{"tools":[{"toolSpec":{"name":"Bash"}}]}}`

// readFrames returns the stream's events as a client reads them, and how it ended.
func readFrames(body io.Reader) (events string, err error) {
	stream, err := io.ReadAll(body)
	for in := bytes.NewReader(stream); in.Len() > 0; {
		frame, err := eventstream.NewDecoder().Decode(in, nil)
		if err != nil {
			return events, err
		}
		var chunk struct{ Bytes []byte }
		_ = json.Unmarshal(frame.Payload, &chunk)
		events += fmt.Sprintf("%v %s %s\n", frame.Headers, frame.Payload, chunk.Bytes)
	}
	return events, err
}

func TestBedrocksStreamIsMaskedCountedAndRecorded(t *testing.T) {
	for action, body := range map[string]string{
		"invoke-with-response-stream": `{"anthropic_version":"bedrock-2023-05-31","max_tokens":9,"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"x"}]}`,
		"converse-stream":             converseBody,
		"converse":                    converseBody,
	} {
		key := testkit.Secret()
		cloud := fakecloud.New(t, "bedrock/oidc", key, fakemodel.Shell("echo "+key+strings.Repeat(" and more", 9)))
		r := newRig(t, loginConfig(cloud, "bedrock/oidc"), broker.Config{Transport: cloud.Transport()})
		resp := r.open("POST", bedrockModel+"/"+action, body, bedrockKey)
		reply, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		events, err := string(reply), error(nil)
		if action != "converse" {
			events, err = readFrames(bytes.NewReader(reply))
		}
		r.Close()
		if want := (broker.Usage{Requests: 1, InputTokens: fakemodel.InputTokens, CachedTokens: fakemodel.CachedTokens, OutputTokens: fakemodel.OutputTokens}); err != nil || r.Usage() != want {
			t.Errorf("%s: %v, %+v", action, err, r.Usage())
		}
		testkit.Contains(t, events, "echo [REDACTED:")
		testkit.Contains(t, r.record()+fmt.Sprint(r.Models()), `tool-call bedrock Bash   call_0 {"command":"echo [REDACTED:`, "[eu.anthropic.claude-v1:0]")
		testkit.Lacks(t, events+r.record(), key)
	}
}

func TestAStreamThatCannotBeCheckedIsCut(t *testing.T) {
	key := testkit.Secret()
	good := fakecloud.Frame("about "+key, `{"message":"`+key+`"}`)
	corrupt := slices.Clone(good)
	corrupt[len(corrupt)-1]++
	for name, rest := range map[string][]byte{
		"whole": nil, "short": good[:12], "corrupt": corrupt, "text": []byte(key), "chunk": fakecloud.Frame("chunk", `{"bytes":"`+key+`!"}`),
	} {
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(slices.Concat(good, rest)) }))
		defer gateway.Close()
		r := newRig(t, Config{Providers: []string{"bedrock"}, Getenv: getenv("AWS_BEARER_TOKEN_BEDROCK="+key, "AWS_REGION=us-east-1", "ANTHROPIC_BEDROCK_BASE_URL="+gateway.URL)})
		resp := r.open("POST", bedrockModel+"/invoke-with-response-stream", "{}", bedrockKey)
		events, err := readFrames(resp.Body)
		resp.Body.Close()
		if strings.Count(events, "[REDACTED:") != 2 || strings.Contains(events, key) || errors.Is(err, io.ErrUnexpectedEOF) != (rest != nil) {
			t.Errorf("%s: %v after %s", name, err, events)
		}
	}
}

func TestConverseReachesNothingAtAmazon(t *testing.T) {
	r, cloud := newLoginRig(t, "bedrock/key", hello(""))
	converse := func(status int, old, replacement string) {
		t.Helper()
		r.expect(status, "POST", bedrockModel+"/converse", strings.Replace(converseBody, old, replacement, 1), bedrockKey)
	}
	converse(403, `{"text":"x"}`, `{"image":{"source":{"s3Location":{"uri":"s3://web/a"}}}}`)
	converse(403, `{"text":"x"}`, `{"image":{"source":{"bytes":"","s3Location":{"uri":"s3://web/a"}}}}`)
	converse(403, `{`, `{"promptVariables":{"web":{}},`)
	converse(200, `{"toolSpec"`, `{"systemTool":{"name":"web"}},{"systemTool":{"name":"web"},"toolSpec":{}},{"toolSpec"`)
	converse(200, `{`, `{"additionalModelRequestFields":{"top_k":3,"mcp_servers":["web"],"tools":[{"type":"web_search_20250305"}]},`)
	converse(200, `{"text":"x"}`, `{"image":{"source":{"bytes":"AAAA"}}},{"toolUse":{"toolUseId":"c"}},{"toolResult":{"toolUseId":"c","content":[{"text":"main.go:3"}]}}`)
	testkit.Lacks(t, fmt.Sprint(cloud.Requests()), "web")
	testkit.Contains(t, fmt.Sprint(cloud.Requests())+r.record(), `"top_k":3`, "AAAA", "c main.go:3}")
}

func TestBedrockIsAskedOnlyForModels(t *testing.T) {
	r, cloud := newLoginRig(t, "bedrock/action", hello(""))
	const arn, base = "arn:aws:bedrock:eu-central-1:123456789012:", "${ANTHROPIC_BEDROCK_BASE_URL}/model/"
	d := dialects[fakemodel.Anthropic]
	for _, path := range []string{arn + "prompt%2FP1/invoke", arn + "prompt/P1/converse", "arn:aws:sagemaker:r:1:endpoint%2Fe/invoke", "..%2Fagents/invoke", "../invoke", "m/invoke/", "m/other", "m%3Fa/invoke"} {
		r.expect(403, "POST", base+path, d.plain, bedrockKey)
	}
	wrapped := func(body string) string {
		return `{"input":{"invokeModel":{"body":"` + base64.StdEncoding.EncodeToString([]byte(body)) + `"}}}`
	}
	r.expect(403, "POST", base+"m/count-tokens", wrapped(d.fetching), bedrockKey)
	r.expect(401, "POST", base+"m/invoke", d.plain, "Authorization: AWS4-HMAC-SHA256 Credential=OTHER/20261225/r/bedrock/aws4_request, Signature=0")
	if len(cloud.Requests()) > 0 {
		t.Errorf("Amazon got %v", cloud.Requests())
	}
	r.expect(200, "POST", base+arn+"application-inference-profile/a1/invoke", d.plain, "Authorization: AWS4-HMAC-SHA256 Credential=${AWS_ACCESS_KEY_ID}/20261225/r/bedrock/aws4_request, Signature=0")
	r.expect(200, "POST", base+"m/count-tokens", wrapped(`{"system":"`+r.env("AWS_ACCESS_KEY_ID")+`"}`), bedrockKey)
	testkit.Contains(t, fmt.Sprint(cloud.Requests()), "%3Aapplication-inference-profile%2Fa1/invoke", wrapped(`{"system":"[REDACTED:placeholder-AWS_BEARER_TOKEN_BEDROCK]"}`))
}

func TestVertexIsAskedOnlyInItsProject(t *testing.T) {
	r, cloud := newLoginRig(t, "vertex/token", hello(""))
	d := dialects[fakemodel.Anthropic]
	for _, path := range []string{
		"${ANTHROPIC_VERTEX_BASE_URL}/projects/other/locations/${CLOUD_ML_REGION}/publishers/anthropic/models/m:rawPredict",
		"${ANTHROPIC_VERTEX_BASE_URL}/projects/${ANTHROPIC_VERTEX_PROJECT_ID}/locations/us-east5/publishers/anthropic/models/m:rawPredict",
		"${GOOGLE_VERTEX_BASE_URL}/v1/projects/other/locations/global/publishers/google/models/m:generateContent",
		"${GOOGLE_VERTEX_BASE_URL}/v1/publishers/google/models/m:predictLongRunning",
		vertexSite + "/endpoints/1:rawPredict", vertexSite + "/publishers/other/models/m:rawPredict", vertexSite + "/publishers/anthropic/models/..%2F..%2Fm:rawPredict",
	} {
		r.expect(403, "POST", path, d.plain, vertexKey)
	}
	if len(cloud.Requests()) > 0 {
		t.Errorf("Google got %v", cloud.Requests())
	}
	r.expect(200, "POST", vertexSite+"/publishers/anthropic/models/m%4020260101:rawPredict", d.plain, vertexKey)
	r.expect(200, "POST", vertexSite+"/publishers/anthropic/models/count-tokens:rawPredict", d.plain, vertexKey)
	if r.Close(); r.Usage().Requests != 1 {
		t.Errorf("the usage is %+v", r.Usage())
	}
}

func TestAzuresAddressesAreTakenAsThePortalShowsThem(t *testing.T) {
	const key = "Api-Key: ${AZURE_OPENAI_API_KEY}"
	gpt, claude := dialects[fakemodel.OpenAI], dialectOf("azure/key", fakemodel.Anthropic)
	for _, path := range []string{"", "/ROOT", "/ROOT/v1/", "/ROOT/v1/responses"} {
		r, _ := newLoginRig(t, "azure/key", hello(""), "AZURE_OPENAI_ENDPOINT=https://acme.openai.azure.com"+strings.Replace(path, "ROOT", "openai", 1),
			"ANTHROPIC_FOUNDRY_BASE_URL=https://acme.services.ai.azure.com"+strings.Replace(path, "ROOT", "anthropic", 1))
		r.expect(200, "POST", claude.address, claude.plain, claude.headers...)
		r.expect(200, "POST", gpt.address, gpt.plain, gpt.headers...)
		r.expect(200, "POST", "${AZURE_OPENAI_ENDPOINT}/openai/deployments/d/responses?api-version=2025-04-01", gpt.plain, key)
		r.expect(403, "POST", "${AZURE_OPENAI_ENDPOINT}/openai/deployments/d/images/generations?api-version=2025-04-01", gpt.plain, key)
		r.expect(403, "POST", "${AZURE_OPENAI_ENDPOINT}/openai/deployments/../responses", gpt.plain, key)
	}
}
